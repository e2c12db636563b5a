"""Recognises the published enhancement corpora in `corpus/propose/layouts.yaml`."""

from collections.abc import Iterator

from speechmill.config.settings import PairPattern
from speechmill.corpus.folder import Folder
from speechmill.corpus.paths import Paths
from speechmill.corpus.propose.pair_names import side_named
from speechmill.corpus.propose.published import Row, published
from speechmill.corpus.recording import Pair
from speechmill.corpus.sides import Splits
from speechmill.pairs.by_pattern import pairs_by_pattern
from speechmill.runtime.errors import SpeechmillError

SAMPLE = 2000  # files, on which a pattern is tried before it is tried on all


def published_settings(folder: Folder) -> Row | None:
    """Return the `pattern` and `splits` of the first published layout that fits a folder.

    A layout fits if it pairs the folder's noisy files. Returns None if none does.
    """
    sample = folder.audio[:: len(folder.audio) // SAMPLE + 1]
    for row in published("enhancement").values():
        for pattern in _placed(row):
            noisy = Paths([pattern["noisy"]], "layout", folder.root)
            if not any(noisy.match(file, spanning=False) for file in sample):
                continue
            splits = dict(row.get("splits", {}))
            try:
                pairs = pairs_by_pattern(folder, PairPattern(**pattern), Splits(splits))
            except SpeechmillError:  # it has no clean files, or splits of other names
                continue
            unmatched = (pair.clean for pair in pairs if pair.unused)  # of either side
            if any(side_named(file) == "noisy" for file in unmatched):
                continue
            if _validates_on_its_training_speakers(pairs):
                splits = {name: "train" if side == "val" else side for name, side in splits.items()}
            return {"pattern": pattern, "splits": splits} if splits else {"pattern": pattern}
    return None


def _placed(row: Row) -> Iterator[dict[str, str]]:
    """Yield a row's pattern below each of its versions, at the top and at any depth."""
    for version in [*row.get("versions", []), ""]:  # last, with no folder for the version
        for start in ("", "{place,.+}/"):
            above = f"{start}{version}/" if version else start
            yield {side: above + text for side, text in row["pattern"].items()}


def _validates_on_its_training_speakers(pairs: list[Pair]) -> bool:
    """Tell whether most training speakers are also in the validation set, as in WHAM.

    That set is then trained on too, and whole speakers are held out in its place.
    """
    training = {pair.speaker for pair in pairs if pair.split == "train"}
    validation = {pair.speaker for pair in pairs if pair.split == "val"}
    return 2 * len(training & validation) > len(training)
