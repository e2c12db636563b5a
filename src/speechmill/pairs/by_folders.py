"""Pairs the files of a clean folder with those of a noisy one, as `corpus.propose` suggests."""

from typing import NamedTuple

from speechmill.corpus.archives.names import unpacked_path
from speechmill.corpus.folder import Folder
from speechmill.corpus.propose.pair_names import match, speaker_in_name
from speechmill.corpus.propose.pair_sets import speakers_in_folders, splits_in_paths
from speechmill.corpus.recording import Pair
from speechmill.corpus.sides import Splits, most_held_out
from speechmill.pairs.found import UNPAIRED, Pairs


class Side(NamedTuple):
    """The clean recordings of a set, or its noisy ones."""

    folder: Folder
    files: dict[str, str]  # by their paths below the side's own folder, as if unpacked

    @classmethod
    def within(cls, folder: Folder, below: str = "") -> Side:
        """Return the recordings in a folder's subfolder `below`; by default, all of them."""
        start = f"{below}/" if below else ""
        paths = {unpacked_path(file): file for file in folder.audio}
        files = {
            path.removeprefix(start): file for path, file in paths.items() if path.startswith(start)
        }
        return cls(folder, files)


def add_set(
    found: Pairs,
    source: str,
    clean: Side,
    noisy: Side | None,
    splits: Splits,
    *,
    split: str,
    speaker: str,
) -> None:
    """Add a set's pairs to `found`. With no `noisy` side, each clean file is to be mixed.

    `split` is the whole set's, and `speaker` is for files whose paths name none. Either may be "".
    """
    found.add_root(source, "clean", clean.folder)
    found.roots[f"{source}_noisy"] = ""  # unless there is a noisy folder
    if noisy:
        found.add_root(source, "noisy", noisy.folder)
    partners = noisy.files if noisy else {}
    cleans, noisies = list(clean.files), list(partners)
    clean_sides = splits_in_paths(cleans, splits, found.choices)
    noisy_sides = splits_in_paths(noisies, splits, found.choices)
    speakers = speakers_in_folders(cleans)
    # In a match, "" stands for the file that is lacking.
    matches = match(cleans, noisies) if noisy else [(file, "") for file in cleans]
    for file, partner in matches:
        who = speakers.get(file) or speaker_in_name(file, partner) or speaker
        side = most_held_out([split, clean_sides.get(file, ""), noisy_sides.get(partner, "")])
        problem = ""
        if not file:
            problem = UNPAIRED.format("clean")
        elif noisy and not partner:
            problem = UNPAIRED.format("noisy")
        files = clean.files.get(file, ""), partners.get(partner, "")
        found.pairs.append(Pair(*files, source, who, side, rejected=problem, speaker_guessed=True))
