"""What the names in an enhancement corpus say: which side, which partner and which speaker."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence

from speechmill.corpus.recording import Pair
from speechmill.corpus.sides import split_named
from speechmill.corpus.suffixes import stem
from speechmill.corpus.words import WORD, is_container, words

SIDES = ("clean", "noisy")
FILE_ID = re.compile(r"fileid_\d+$")  # how the DNS challenge's names end
READER = re.compile(r"reader_\d+")  # and how its read speech names the speaker
LONGEST_PREFIX = 3  # words that every name may start with, before its speaker
LEVEL = re.compile(r"snr\w*[\d._-]+(db)?|[\d.-]+_?db", re.IGNORECASE)  # of noise: snr5, -5dB
NO_SPEAKER = re.compile(
    r"clean|clip|file|fileid|mix|mixed|mixture|noisy|pair|read|rec|recording|sample|seg|segment|"
    r"speech|utt|utterance"
)


def side_named(name: str) -> str:
    """Return `clean` or `noisy`, if the name says one and not the other, or else ""."""
    said = [side for side in SIDES if side in words(name)]
    return said[0] if len(said) == 1 else ""


def without_side(name: str) -> str:
    """Return what a clean name and its noisy partner have in common."""
    rest = WORD.sub(lambda word: "" if word[0].casefold() in SIDES else word[0], name)
    return re.sub(r"[\s._-]+", "_", rest).strip("_").casefold()


def says_nothing(name: str) -> bool:
    """Tell whether a name, such as wav, mixed or snr5, cannot be a speaker's."""
    found = words(name)
    generic = all(map(NO_SPEAKER.fullmatch, found)) and not re.search(r"\d", name)
    return generic or is_container(name) or bool(LEVEL.fullmatch(name))


def speaker_in_name(clean: str, noisy: str = "", *, skipped: int = 0) -> str:
    """Return the speaker that a pair's names give, or "" if they give none.

    That is what stands before the first `_` or `-`, passing over words such as clean, and then over
    `skipped` more.
    """
    if reader := READER.search(stem(noisy)) or READER.search(stem(clean)):
        return reader[0]
    name = re.sub(r"(?i)^(speaker|spk)[_-]", r"\1", stem(clean))  # spk_12 is one token
    tokens = [
        token
        for token in re.split("[_-]", name)
        if not says_nothing(token) and not (split_named(token) and token.islower())
    ]
    return tokens[skipped] if len(tokens) > skipped + 1 else ""  # the last is never the speaker


def speakers_past_prefix(pairs: Sequence[Pair]) -> list[str]:
    """Return each pair's speaker. A guess that all share, as in vctk_p232_001, is no speaker."""
    given = [pair.speaker for pair in pairs]
    if len(set(given) - {""}) != 1 or not all(pair.speaker_guessed for pair in pairs):
        return given
    for skipped in range(LONGEST_PREFIX + 1):
        speakers = [speaker_in_name(pair.clean, pair.noisy, skipped=skipped) for pair in pairs]
        if len(set(speakers) - {""}) > 1:
            return speakers
    return given


def match(cleans: Sequence[str], noisies: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Yield (clean, noisy), by path or else by what names share. An unpaired file comes with ""."""
    paired: set[str] = set()
    for key_of_clean, keys_of_noisy in WAYS:
        index = defaultdict(list)
        for clean in cleans:
            index[key_of_clean(clean)].append(clean)
        index.pop("", None)  # these have no key of this kind
        unpaired = []
        for noisy in noisies:
            found = next((index[key] for key in keys_of_noisy(noisy) if key in index), [])
            if len(found) == 1:
                paired.add(found[0])
                yield found[0], noisy
            else:
                unpaired.append(noisy)
        noisies = unpaired
        if not noisies:
            break
    yield from ((clean, "") for clean in cleans if clean not in paired)
    yield from (("", noisy) for noisy in noisies)


def _path(file: str) -> str:
    """Return a file's path in lower case, without its suffix."""
    return f"{file.rpartition('/')[0]}/{stem(file)}".casefold()


def _name(file: str) -> str:
    """Return a file's name in lower case, without its suffix and the words clean and noisy."""
    return without_side(stem(file))


def _file_id(file: str) -> str:
    """Return the `fileid_12` with which a name ends, or "" if it has none."""
    found = FILE_ID.search(stem(file))
    return found[0] if found else ""


def _file_id_in_folder(file: str) -> str:
    """Return a file's folder and its id, or "" if it has no id."""
    file_id = _file_id(file)
    if not file_id:
        return ""
    return f"{file.rpartition('/')[0]}/{file_id}"


def _starts_and_ends(file: str) -> Iterable[str]:
    """Yield the starts and the ends of a noisy file's name, the longest first.

    `a_b_snr5` may be a noisy `a_b`, and `snr5_a_b` too.
    """
    tokens = _name(file).split("_")
    for count in range(len(tokens), 0, -1):
        yield from ("_".join(tokens[:count]), "_".join(tokens[-count:]))


# A way of matching has a clean file's key, and the keys under which a noisy file looks for it.
Way = tuple[Callable[[str], str], Callable[[str], Iterable[str]]]
WAYS: list[Way] = [  # in the order in which they are tried
    (_path, lambda noisy: [_path(noisy)]),
    (lambda clean: without_side(_path(clean)), lambda noisy: [without_side(_path(noisy))]),
    (_file_id_in_folder, lambda noisy: [_file_id_in_folder(noisy)]),
    (_file_id, lambda noisy: [_file_id(noisy)]),
    (_name, _starts_and_ends),
]
