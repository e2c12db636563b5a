"""Names for clips that are safe as file names, and one spelling for each label."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence

from speechmill.seeds import stable_hash

# @ numbers a long recording's clips and ~ starts a tag, so neither may come from a user's name.
UNSAFE = re.compile(r"[@~/\\\x00-\x1f\x7f-\x9f\ud800-\udfff]|^\.")
MAX_BYTES = 160


def unique_names(wanted: Sequence[str], origins: Iterable[object]) -> list[str]:
    """Each wanted name as it is, or tagged by its origin when it is unsafe or not alone."""
    uses = Counter(name.casefold() for name in wanted)
    names = []
    for name, origin in zip(wanted, origins, strict=True):
        safe = UNSAFE.sub("_", name).encode()[:MAX_BYTES].decode(errors="ignore")
        clear = safe == name and uses[name.casefold()] == 1
        names.append(name if clear else f"{safe}~{stable_hash(origin) >> 16:012x}")
    return names


def nth_clip(recording: str, number: int) -> str:
    """The name of a recording's clip, counting from 1."""
    return recording if number == 1 else f"{recording}@{number}"


def one_spelling(texts: Iterable[str]) -> dict[str, str]:
    """Map each text to the commonest of those that differ from it only by case or spacing."""
    uses = Counter(texts)
    commonest: dict[str, str] = {}
    return {
        text: commonest.setdefault(
            "".join(unicodedata.normalize("NFC", text).casefold().split()),
            re.sub(r"\s*[\r\n]\s*", " ", text).strip(),
        )
        for text in sorted(uses, key=lambda text: (-uses[text], len(text), text))
    }
