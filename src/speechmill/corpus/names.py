"""Names for clips that are safe as file names, and one spelling for each label."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from itertools import compress

from speechmill.runtime.seeds import stable_hash

# @ numbers a long recording's clips and ~ starts a tag, so neither may come from a user's name.
UNSAFE = re.compile(r"[@~/\\\x00-\x1f\x7f-\x9f\ud800-\udfff]|^\.")
MARKS = re.compile(r"(~[0-9a-f]{12})?(@\d{1,9})?$")  # speechmill's own tag and clip number
INVISIBLE = re.compile(r"[\u00ad\u200b-\u200f\u202a-\u202e\u2060\ufeff]")  # from pasted text
MAX_BYTES = 160
# What lists write where they know no speaker. Na and Nan are people's names.
NOBODY = frozenset(
    "None none NONE NA N/A n/a #N/A <NA> NaN nan null Null NULL unknown Unknown UNKNOWN - ?".split()
)


def unique_names(
    wanted: Sequence[str],
    origin: Callable[[int], object],
    is_test: Sequence[bool],
    ours: Collection[int] = (),
) -> list[str]:
    """Return the wanted names, with a tag on each that is unsafe or that another shares.

    The tag is a hash of what `origin` returns for the name's position.

    A test recording changes no other's name, which decides that one's split and views. The names at
    the positions `ours` came from speechmill, so they may hold its marks.
    """
    keys = [name.casefold() for name in wanted]
    uses = Counter(keys)
    test_uses = Counter(compress(keys, is_test))
    names = list(wanted)
    others = {key for at, key in enumerate(keys) if at not in ours} if ours else set()
    for at, (name, key, test) in enumerate(zip(wanted, keys, is_test, strict=True)):
        clashes = uses[key] > 1 and (test or uses[key] - test_uses[key] > 1)
        bare = name
        if at in ours:
            bare = MARKS.sub("", name)
            # A recording of another corpus could be cut into a clip of this name.
            recording = recording_of(key)
            if recording != key and recording in others:
                clashes = True
        if clashes or UNSAFE.search(bare) or len(bare.encode()) > MAX_BYTES:
            safe = UNSAFE.sub("_", name).encode()[:MAX_BYTES].decode(errors="ignore")
            names[at] = f"{safe}~{stable_hash(origin(at)) >> 16:012x}"
    return names


def nth_clip(recording: str, number: int) -> str:
    """Return the name of a recording's clip, counting from 1."""
    return recording if number == 1 else f"{recording}@{number}"


def recording_of(clip: str) -> str:
    """Return the name of the recording that a clip was cut from."""
    return clip.partition("@")[0]


def without_tag(name: str) -> str:
    """Return a recording's name without the tag that made it unique."""
    return name.partition("~")[0]


def folded(text: str) -> str:
    """Return a form of a text that ignores case, spacing, and variants like full-width letters."""
    plain = unicodedata.normalize("NFKC", text).casefold()
    return "".join(INVISIBLE.sub("", plain).split())


def one_spelling(texts: Iterable[str]) -> dict[str, str]:
    """Map each text to the commonest of those that are the same when `folded`."""
    uses = Counter(texts)
    commonest: dict[str, str] = {}  # by folded text
    spellings = {}
    for text in sorted(uses, key=lambda text: (-uses[text], len(text), text)):
        in_one_line = re.sub(r"\s*[\r\n]\s*", " ", text).strip()
        spellings[text] = commonest.setdefault(folded(text), in_one_line)
    return spellings


def one_spelling_of_speakers(names: Iterable[str]) -> dict[str, str]:
    """Map each speaker to one spelling, as `one_spelling` does. The names for nobody become ""."""
    commonest: dict[str, str] = {}  # so that 007 and 7 are one speaker
    spellings = {}
    for name, usual in one_spelling(names).items():
        if name in NOBODY:
            spellings[name] = ""
        else:
            spellings[name] = commonest.setdefault(without_zeros(usual), usual)
    return spellings


def without_zeros(text: str) -> str:
    """Return a whole number in one form, however a spreadsheet wrote it: 007, 7 or 7.0."""
    return re.sub(r"^0*(\d+?)(?:\.0+)?$", r"\1", text)
