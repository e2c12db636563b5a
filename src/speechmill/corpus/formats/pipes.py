"""Reads the file, channel and span out of a shell pipe that only converts audio. Nothing is run."""

import re
import shlex
from collections.abc import Callable
from itertools import takewhile
from typing import NamedTuple

from speechmill.corpus.recording import Span
from speechmill.corpus.tables.spans import number_in, within

Options = dict[str, str]
SHELL = re.compile(r"[$`;&<>*?]")  # what only a shell could make sense of
QUOTED = re.compile(r"'[^']*'|\"[^\"$`]*\"")  # text that a shell takes as it is
QUIETENED = re.compile(r"\s2>\s*/dev/null")
# Options that change only the format or the messages: those with a value, and those without.
SOX_VALUED = "-b -c -e -r -t -v --bits --channels --encoding --endian --rate --type --volume"
SOX_FLAGS = "-1 -2 -B -D -G -L -R -V -q -s --guard --ignore-length --no-dither --norm"
FFMPEG_VALUED = "-ab -ac -acodec -ar -b:a -c:a -codec:a -f -loglevel -sample_fmt -threads -v"
FFMPEG_FLAGS = "-hide_banner -nostats -nostdin -vn -y"
SOX_HARMLESS = {"channels", "dither", "gain", "norm", "rate", "vol"}  # effects that are ignored


class Sound(NamedTuple):
    """The audio that a command reads: a file, and perhaps only one channel or span of it."""

    file: str  # "-" for a step of a pipe that reads the step before
    channel: int | None = None  # from 0
    span: Span | None = None


def read_pipe(command: str) -> Sound | None:
    """Return the sound that a shell pipe gives.

    Returns None unless every step is known, since an unknown one might change what is heard.
    """
    command = QUIETENED.sub("", command).strip().removesuffix("|")
    if SHELL.search(QUOTED.sub("", command)):
        return None
    words = shlex.shlex(command, posix=True, punctuation_chars="|")
    words.whitespace_split = True
    words.commenters = ""
    sound = Sound("")  # no step has named a file yet
    try:
        while step := list(takewhile(lambda word: word != "|", words)):
            program = step[0].rpartition("/")[2]
            of_step = PROGRAMS[program](step[1:])
            should_read_pipe = bool(sound.file)  # only the first step may read a file
            reads_pipe = of_step.file == "-"
            if reads_pipe != should_read_pipe:
                return None
            channel = of_step.channel if sound.channel is None else sound.channel
            sound = Sound(sound.file or of_step.file, channel, within(sound.span, of_step.span))
    except LookupError, ValueError:  # which is how the readers below refuse a step
        return None
    has_bad_channel = sound.channel is not None and sound.channel < 0
    return sound if sound.file and not has_bad_channel else None


def _parse(words: list[str], valued: str, flags: str) -> tuple[Options, list[str]]:
    """Return a program's options that have values, and its words that are not options.

    `valued` and `flags` name the options with and without a value. Any other raises `KeyError`.
    """
    options: Options = {}
    others: list[str] = []
    rest = iter(words)
    for word in rest:
        # After the input and the output, -3 is the argument of one of sox's effects.
        is_negative_number = len(others) > 1 and re.match(r"-\d", word)
        if not word.startswith("-") or word == "-" or is_negative_number:
            others.append(word)
        elif word in valued.split():
            options[word] = next(rest, "")
        elif word[:2] in valued.split() and word[2:].isdigit():  # as in -c1
            options[word[:2]] = word[2:]
        elif word.rstrip("0123456789") not in flags.split() and word not in flags.split():
            raise KeyError(word)
    return options, others


def _span(start: str = "", end: str = "", length: str = "") -> Span | None:
    """Return the span that some times give, or None for the whole file. "" is a time not given."""
    first = number_in(start or "0")
    last = None
    if length:
        last = first + number_in(length)
    elif end:
        last = number_in(end)
    if first < 0 or (last is not None and last < 0):  # sox counts these from the end
        raise ValueError(start)
    if first == 0 and last is None:
        return None
    return first, last


def _sph2pipe(words: list[str]) -> Sound:
    """Read the arguments of `sph2pipe [-c CHANNEL] [-t START:END] FILE`."""
    options, [file] = _parse(words, "-c -f -t", "-a -p -u")
    channel = int(options["-c"]) - 1 if "-c" in options else None
    start, _, end = options.get("-t", "").partition(":")
    return Sound(file, channel, _span(start, end))


def _flac(words: list[str]) -> Sound:
    """Read the arguments of `flac -c -d -s FILE`, whose short flags may be run together."""
    rest = [word for word in words if not re.fullmatch("-[cdfsF]+", word)]
    _, [file] = _parse(rest, "", "--decode --force --silent --stdout --totally-silent")
    return Sound(file)


def _cat(words: list[str]) -> Sound:
    [file] = words
    return Sound(file)


def _sox(words: list[str]) -> Sound:
    """Read the arguments of `sox FILE - [EFFECTS]`, where `remix` and `trim` choose a part."""
    _, (file, output, *rest) = _parse(words, SOX_VALUED, SOX_FLAGS)
    if output != "-" or "raw" in words[: words.index(file)]:
        raise ValueError(output)
    effects: list[list[str]] = []  # each is a name and then its arguments
    for word in rest:
        if word.isalpha():
            effects.append([word])
        else:
            effects[-1].append(word)
    sound = Sound(file)
    for name, *values in effects:
        if name == "remix" and values != ["-"]:
            [channel] = values
            sound = sound._replace(channel=int(channel) - 1)
        elif name == "trim" and len(values) in (1, 2):
            sound = sound._replace(span=within(sound.span, _trimmed(*values)))
        elif name not in SOX_HARMLESS | {"remix"}:
            raise KeyError(name)
    return sound


def _trimmed(start: str, until: str = "") -> Span | None:
    """Return the span of sox's `trim START [LENGTH]` or `trim START =END`."""
    if until.startswith("="):
        return _span(start, end=until[1:])
    return _span(start, length=until)


def _ffmpeg(words: list[str]) -> Sound:
    """Read the arguments of `ffmpeg -i FILE -`, with any times and a choice of one channel."""
    valued = f"{FFMPEG_VALUED} -af -filter:a -i -map_channel -ss -t -to"
    options, [output] = _parse(words, valued, FFMPEG_FLAGS)
    if output not in ("-", "pipe:", "pipe:1") or words.count("-i") > 1 or words.count("-ss") > 1:
        raise ValueError(output)
    channel = None
    if choice := options.get("-af") or options.get("-filter:a") or options.get("-map_channel"):
        found = re.fullmatch(r"(?:0\.0\.|pan=(?:mono|1c)\|c0=c)(\d+)", choice)
        if not found:
            raise ValueError(choice)
        channel = int(found[1])
    file = "-" if options["-i"].startswith("pipe:") else options["-i"]
    end, length = options.get("-to", ""), options.get("-t", "")
    of_input = words[: words.index("-i")]
    if "-ss" in of_input and "-to" not in of_input:  # the output's clock starts at the seek
        end, length = "", length or end
    elif "-ss" not in of_input and "-t" in of_input:  # the input ends there, whatever is skipped
        end, length = length, ""
    return Sound(file, channel, _span(options.get("-ss", ""), end=end, length=length))


PROGRAMS: dict[str, Callable[[list[str]], Sound]] = {
    "cat": _cat,
    "ffmpeg": _ffmpeg,
    "flac": _flac,
    "sox": _sox,
    "sph2pipe": _sph2pipe,
}
