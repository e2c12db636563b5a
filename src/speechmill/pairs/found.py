"""An enhancement corpus's pairs, with the folders that their files lie in."""

import os
from dataclasses import dataclass, field

from speechmill.corpus.folder import Folder, Packed
from speechmill.corpus.propose.choices import Choices
from speechmill.corpus.recording import Pair

UNPAIRED = "unpaired: no one {} file fits this name"


@dataclass
class Pairs:
    """The pairs that were found, and their folders.

    A source is a set of pairs with two roots, which are called `<source>_clean` and
    `<source>_noisy`.
    """

    pairs: list[Pair] = field(default_factory=list)  # in name order
    roots: dict[str, str] = field(default_factory=dict)  # the folders that files are relative to
    walked: dict[str, Folder] = field(default_factory=dict)  # those of them that were searched
    choices: Choices = field(default_factory=Choices)
    notes: list[str] = field(default_factory=list)

    def add_root(self, source: str, side: str, folder: Folder) -> None:
        """Take a folder as one side of a source, and its damaged archives as rejected pairs."""
        if folder not in self.walked.values():
            for file, reason in folder.rejects.items():
                files = (file, "") if side == "clean" else ("", file)
                self.pairs.append(Pair(*files, source, rejected=reason))
        self.roots[f"{source}_{side}"] = str(folder.root)
        self.walked[f"{source}_{side}"] = folder

    def files_of(self, pair: Pair) -> list[tuple[str, Packed | None]]:
        """Return the path of each of a pair's files, clean first, and its place in an archive."""
        files = {f"{pair.source}_clean": pair.clean, f"{pair.source}_noisy": pair.noisy}
        return [
            (os.path.join(self.roots[root], file), self._packed(root, file))
            for root, file in files.items()
            if file
        ]

    def paths_of(self, pair: Pair) -> list[str]:
        """Return the path of each of a pair's files, clean first."""
        return [path for path, _ in self.files_of(pair)]

    def _packed(self, root: str, file: str) -> Packed | None:
        return self.walked[root].packed.get(file) if root in self.walked else None
