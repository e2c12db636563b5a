"""Proposes a corpus's patterns, by reading its paths as `[split/]label/[split/][speaker/]name`."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from speechmill.corpus.archives.names import as_unpacked
from speechmill.corpus.folder import Folder
from speechmill.corpus.propose.choices import Choices
from speechmill.corpus.propose.templates import ANY_NAME, SLASH, Piece, Pieces, patterns_for
from speechmill.corpus.propose.tree import Level, Place, Tree
from speechmill.corpus.questions import ask
from speechmill.corpus.recording import Recording
from speechmill.corpus.sides import HOLD_OUT, Splits, split_named
from speechmill.corpus.suffixes import stem
from speechmill.corpus.words import WORD
from speechmill.runtime.errors import first_few

VIDEO = r"[\w-]{11}"  # a YouTube id, with which VoxLingua107's names start
VIDEO_NAME = re.compile(rf"({VIDEO})__(?=.*\d)")
TEST_NAME = re.compile(r"test[ _-]?\d+", re.IGNORECASE)
SAMPLE = 200  # names


def patterns_with_labels(
    rows: Sequence[Recording],
    folder: Folder,
    splits: Splits,
    choices: Choices,
    *,
    asks: bool = True,
) -> list[str]:
    """Return patterns for recordings that only their folders can label."""
    files = [row.file for row in rows]
    tree = Tree(files, splits, classes=True, asks="beside train" if asks else "never")
    choices.splits |= tree.sides
    needs_split = not all(row.split for row in rows)
    by_name = needs_split and names_give_splits(files)
    examples = {}
    for file in _examples(files, every_file=by_name):
        place = tree.place_of(file)
        has_split = needs_split and bool(place.split)
        examples[file] = _pieces(
            file,
            place,
            ["label", "speaker"],
            split_at=place.deciding if has_split else None,
            split_in_name=by_name and not has_split,
        )
    return patterns_for(examples, folder.root)


def patterns_beside_labels(
    rows: Sequence[Recording], folder: Folder, splits: Splits, choices: Choices
) -> list[str]:
    """Return patterns for the splits and speakers that a table leaves to the paths, if any."""
    present = [row for row in rows if not row.rejected]
    unsplit = [row.file for row in present if not row.split]
    split_tree = Tree(unsplit, splits)
    choices.splits |= split_tree.sides
    sides = {split_tree.place_of(file).split for file in _examples(unsplit)}
    divides_nothing = len(sides) < 2 and len(unsplit) == len(present)
    by_name = divides_nothing and names_give_splits(unsplit)

    files = [row.file for row in rows]
    tree = Tree(files, splits, asks="never")
    needs_speaker = not any(row.speaker for row in rows)
    level = _speaker_level(rows, tree) if needs_speaker else None
    roles = [] if level is None else [*["_"] * level, "speaker"]
    examples = {}
    for file in _examples([row.file for row in present], every_file=by_name):
        place, split_place = tree.place_of(file), split_tree.place_of(file)
        split_at = None
        if split_place.deciding is not None and not divides_nothing:
            # The two trees may start at different folders, but they end at the same.
            split_at = split_place.deciding + len(place) - len(split_place)
        examples[file] = _pieces(
            file, place, roles, split_at=split_at, split_in_name=by_name, videos=needs_speaker
        )
    says_something = any(p.role in ("speaker", "split") for own in examples.values() for p in own)
    return patterns_for(examples, folder.root) if says_something else []


def names_give_splits(files: Sequence[str]) -> bool:
    """Tell whether most files are called train_01.wav and the like, or a few test_01.wav."""
    sample = [split_named(stem(file)) for file in files[:: len(files) // SAMPLE + 1]]
    if "train" in sample:
        return 2 * sample.count("") <= len(sample)
    likely = (file for file in files if "test" in file.lower())
    numbered = sum(bool(TEST_NAME.fullmatch(stem(file))) for file in likely)
    return 1 < numbered <= len(files) / 2


def refuse_batches(rows: Sequence[Recording], folder: Folder, splits: Splits) -> None:
    """Ask about archives that each hold the same folders: they may be instalments, not classes."""
    labels_of = defaultdict(set)
    for row in (row for row in rows if row.speaker_guessed and row.file in folder.packed):
        is_class = as_unpacked(folder.packed[row.file].archive).endswith(row.label)
        if is_class and splits.given(row.label) is None:
            labels_of[row.speaker].add(row.label)
    for name, labels in labels_of.items():
        if len(labels) > 1:
            raise ask(
                f"the archives {first_few(sorted(labels), 3)} each hold a folder {name}, so the "
                "classes could be those folders (the first line) or the archives (the second)",
                {
                    "corpus.splits": dict.fromkeys(sorted(labels), "train"),
                    "corpus.pattern": "{label}/{speaker}/{_}",
                },
            )


def _examples(files: Sequence[str], *, every_file: bool = False) -> list[str]:
    """Return one file of each kind of name in each folder."""
    if every_file:
        return list(files)
    kinds = {(file.rpartition("/")[0], "__" in file and bool(_video(file))): file for file in files}
    return list(kinds.values())


def _speaker_level(rows: Sequence[Recording], tree: Tree) -> int | None:
    """Return which of the folders' names is the first to divide the classes, if one does."""
    folders = {(row.label, row.file.rpartition("/")[0]) for row in rows if row.label}
    places = [(label, tree.place_of(f"{path}/").names) for label, path in folders]
    below_classes = False
    for level in range(max((len(names) for _, names in places), default=0)):
        found = {(label, names[level]) for label, names in places if len(names) > level}
        within_classes = len({name for _, name in found}) == len(found)
        divides = len(found) > len({label for label, _ in found})
        if divides and (within_classes or below_classes):
            return level
        below_classes |= within_classes and len(found) > 1
    return None


def _pieces(
    file: str,
    place: Place,
    roles: list[str],
    *,
    split_at: int | None,
    split_in_name: bool,
    videos: bool = True,
) -> Pieces:
    """Cut a path into pieces. The folders that name something take the `roles`, in turn."""
    folder = as_unpacked(file.rpartition("/")[0])
    above = folder.split("/")[: -len(place) or None] if folder else []
    pieces = [piece for name in above for piece in (Piece(name), SLASH)]
    video = _video(file) if videos else ""
    left, label = [role for role in roles if not (video and role == "speaker")], ""
    for at, level in enumerate(place):
        role = left.pop(0) if level.name and left else "_"
        label = level.name if role == "label" else label
        pieces += [*_level_pieces(level, role, label, gives_split=at == split_at), SLASH]
    if video:
        pieces += [Piece(video, "speaker", VIDEO), Piece("__"), ANY_NAME]
    else:
        pieces += _name_pieces(stem(file)) if split_in_name else [ANY_NAME]
    return tuple(piece for piece in pieces if piece.text or piece.role)


def _level_pieces(level: Level, role: str, label: str, *, gives_split: bool) -> Iterator[Piece]:
    if not level.name:  # it may repeat the class, as de/de_wavs does
        repeats = bool(label) and not level.side and level.folder.startswith(label)
        yield Piece(label, "label") if repeats else Piece("")
        yield Piece(level.folder[len(label) if repeats else 0 :], "split" if gives_split else "")
    elif not level.side:
        yield Piece(level.folder, "split" if gives_split else role)
    else:  # such as de_train
        before, name, after = level.folder.partition(level.name)
        if not split_named(f"{before} {after}"):  # as de lies in dev_de
            before, name, after = level.folder.rpartition(level.name)
        split_is_first = gives_split and bool(split_named(before))
        yield from _with_split(before) if split_is_first else [Piece(before)]
        yield Piece(name, role)
        yield from _with_split(after) if gives_split and not split_is_first else [Piece(after)]


def _with_split(text: str) -> list[Piece]:
    """Cut the separators off the part of a folder's name that gives the split."""
    before, split, after = text.partition(text.strip(" ._-"))
    return [Piece(before), Piece(split, "split"), Piece(after)]


def _name_pieces(name: str) -> list[Piece]:
    """Cut a file's name around the word that gives its split, if it has one."""
    side = split_named(name)
    found = [*HOLD_OUT.finditer(name), *WORD.finditer(name)]
    word = next((word for word in found if side and split_named(word[0]) == side), None)
    if not word:
        return [ANY_NAME]
    before = _beside_word(name[: word.start()][::-1])[::-1]
    return [*before, Piece(word[0], "split"), *_beside_word(name[word.end() :])]


def _beside_word(text: str) -> list[Piece]:
    """Return the pieces for what follows a word: its separator, if it has one, and the rest."""
    separator = text[:1] if text[:1] in " _-" else ""
    return [Piece(separator), ANY_NAME] if text != separator else [Piece(separator)]


def _video(file: str) -> str:
    found = VIDEO_NAME.match(file.rpartition("/")[2])
    return found[1] if found else ""
