"""The words in the name of a folder, a table or a column."""

import re

# A run of capitals, or a run of other letters after at most one capital.
WORD = re.compile(r"[A-Z]+(?![^\W\d_A-Z])|[A-Z]?[^\W\d_A-Z]+")
CONTAINER = re.compile(
    r"(?:[\W_]*+(?:audios?|clips|data|files|flac|mp3s?|ogg|opus|recordings|sounds|wave?s?|"
    r"converted|normali[sz]ed|processed|raw|resampled|samples|segments|\d+k(?:hz)?))+\d*",
    re.IGNORECASE,
)


def words(name: str) -> list[str]:
    """Return a name's words in lower case: `trainingData_v2` gives training, data, v."""
    return [word.casefold() for word in WORD.findall(name)]


def simplified(heading: str) -> str:
    """Return a heading without case, spaces or punctuation, as headings are compared."""
    return re.sub(r"[\W_]", "", heading.casefold())


def is_container(name: str) -> bool:
    """Tell whether a folder's name, such as `wav_16k`, says only that it holds recordings."""
    return bool(CONTAINER.fullmatch(name))
