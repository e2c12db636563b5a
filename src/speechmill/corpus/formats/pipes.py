"""Reads the file, channel and span out of a shell pipe that only converts audio. Nothing is run."""

import re
import shlex
from collections.abc import Callable
from itertools import takewhile
from typing import NamedTuple

from speechmill.corpus.recording import Span
from speechmill.corpus.tables.spans import number_in, within

Options = dict[str, str]
SHELL = re.compile(r"[$`;&<>*?]")
QUIETENED = re.compile(r"\s2>\s*/dev/null")
# Options that change only the format or the messages: those with a value, and those without.
SOX = (
    "-b -c -e -r -t -v --bits --channels --encoding --endian --rate --type --volume",
    "-1 -2 -B -D -G -L -R -V -q -s --guard --ignore-length --no-dither --norm",
)
SOX_HARMLESS = {"channels", "dither", "gain", "norm", "rate", "vol"}
FFMPEG = (
    "-ab -ac -acodec -ar -b:a -c:a -codec:a -f -loglevel -sample_fmt -threads -v",
    "-hide_banner -nostats -nostdin -vn -y",
)


class Sound(NamedTuple):
    file: str
    channel: int | None = None  # from 0
    span: Span | None = None


def read_pipe(command: str) -> Sound | None:
    """None unless every step is known, since an unknown one might change what is heard."""
    command = QUIETENED.sub("", command).strip().removesuffix("|")
    words = shlex.shlex(command, posix=True, punctuation_chars="|")
    words.whitespace_split, words.commenters = True, ""
    sound = Sound("")
    try:
        if SHELL.search(re.sub(r"'[^']*'|\"[^\"$`]*\"", "", command)):
            return None
        while step := list(takewhile("|".__ne__, words)):
            own = PROGRAMS[step[0].rpartition("/")[2]](step[1:])
            if (own.file == "-") != bool(sound.file):
                return None
            channel = own.channel if sound.channel is None else sound.channel
            sound = Sound(sound.file or own.file, channel, within(sound.span, own.span))
    except LookupError, ValueError:
        return None
    return sound if sound.file and (sound.channel or 0) >= 0 else None


def _parse(words: list[str], valued: str, flags: str) -> tuple[Options, list[str]]:
    """The options, and the other words. An unknown option raises `KeyError`."""
    options, others, rest = {}, list[str](), iter(words)
    for word in rest:
        if word[:1] != "-" or word == "-" or (others[1:] and re.match(r"-\d", word)):
            others.append(word)
        elif word in valued.split():
            options[word] = next(rest, "")
        elif word[:2] in valued.split() and word[2:].isdigit():  # as in -c1
            options[word[:2]] = word[2:]
        elif word.rstrip("0123456789") not in flags.split() and word not in flags.split():
            raise KeyError(word)
    return options, others


def _span(start: str = "", end: str = "", length: str = "") -> Span | None:
    first = number_in(start or "0")
    last = first + number_in(length) if length else number_in(end) if end else None
    if first < 0 or (last or 0) < 0:  # sox counts these from the end
        raise ValueError(start)
    return (first, last) if first or last is not None else None


def _sph2pipe(words: list[str]) -> Sound:
    options, [file] = _parse(words, "-c -f -t", "-a -p -u")
    channel = int(options["-c"]) - 1 if "-c" in options else None
    return Sound(file, channel, _span(*options.get("-t", ":").split(":", 1)))


def _flac(words: list[str]) -> Sound:
    short = [word for word in words if not re.fullmatch("-[cdfsF]+", word)]
    _, [file] = _parse(short, "", "--decode --force --silent --stdout --totally-silent")
    return Sound(file)


def _cat(words: list[str]) -> Sound:
    [file] = words
    return Sound(file)


def _sox(words: list[str]) -> Sound:
    _, (file, output, *rest) = _parse(words, *SOX)
    if output != "-" or "raw" in words[: words.index(file)]:
        raise ValueError(output)
    effects: list[list[str]] = []
    for word in rest:
        effects.append([word]) if word.isalpha() else effects[-1].append(word)
    sound = Sound(file)
    for name, *values in effects:
        if name == "remix" and values != ["-"]:
            [channel] = values
            sound = sound._replace(channel=int(channel) - 1)
        elif name == "trim" and len(values) < 3:
            start, until = [*values, ""][:2]
            span = _span(start, end=until[1:]) if until[:1] == "=" else _span(start, length=until)
            sound = sound._replace(span=within(sound.span, span))
        elif name not in SOX_HARMLESS | {"remix"}:
            raise KeyError(name)
    return sound


def _ffmpeg(words: list[str]) -> Sound:
    valued = f"{FFMPEG[0]} -af -filter:a -i -map_channel -ss -t -to"
    options, [output] = _parse(words, valued, FFMPEG[1])
    if output not in ("-", "pipe:", "pipe:1") or max(map(words.count, ("-i", "-ss"))) > 1:
        raise ValueError(output)
    channel = None
    if choice := options.get("-af") or options.get("-filter:a") or options.get("-map_channel"):
        if not (found := re.fullmatch(r"(?:0\.0\.|pan=(?:mono|1c)\|c0=c)(\d+)", choice)):
            raise ValueError(choice)
        channel = int(found[1])
    file = "-" if options["-i"].startswith("pipe:") else options["-i"]
    return Sound(file, channel, _span(*(options.get(key, "") for key in ("-ss", "-to", "-t"))))


PROGRAMS: dict[str, Callable[[list[str]], Sound]] = {
    "cat": _cat,
    "ffmpeg": _ffmpeg,
    "flac": _flac,
    "sox": _sox,
    "sph2pipe": _sph2pipe,
}
