"""Proposes a corpus's patterns, by reading its paths as `[split/]label/[split/][speaker/]name`.

Some example paths are cut into pieces that each have a role, and `templates.py` turns those into
patterns. The role `_` is a wildcard whose text is dropped.
"""

import re
from collections import defaultdict
from collections.abc import Sequence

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
SAMPLE = 200  # names that are looked at, to tell whether names give splits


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
    roles: list[str] = []
    if level is not None:
        roles = ["_"] * level + ["speaker"]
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
    all_pieces = (piece for pieces in examples.values() for piece in pieces)
    says_something = any(piece.role in ("speaker", "split") for piece in all_pieces)
    return patterns_for(examples, folder.root) if says_something else []


def names_give_splits(files: Sequence[str]) -> bool:
    """Tell whether most files are called train_01.wav and the like, or a few test_01.wav."""
    step = len(files) // SAMPLE + 1
    sides = [split_named(stem(file)) for file in files[::step]]
    if "train" in sides:
        without_side = sides.count("")
        return 2 * without_side <= len(sides)
    likely = (file for file in files if "test" in file.lower())
    numbered = sum(bool(TEST_NAME.fullmatch(stem(file))) for file in likely)
    return 1 < numbered <= len(files) / 2


def refuse_batches(rows: Sequence[Recording], folder: Folder, splits: Splits) -> None:
    """Ask about archives that each hold the same folders: they may be instalments, not classes."""
    labels_of = defaultdict(set)
    for row in rows:
        if not (row.speaker_guessed and row.file in folder.packed):
            continue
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
    examples = {}
    for file in files:
        folder = file.rpartition("/")[0]
        is_video = "__" in file and bool(_video_id(file))  # the first test spares the regex
        examples[folder, is_video] = file
    return list(examples.values())


def _speaker_level(rows: Sequence[Recording], tree: Tree) -> int | None:
    """Return which of the folders' names is the first to divide the classes, if one does.

    Its folders must each keep to one class, or lie below folders that do.
    """
    folders = {(row.label, row.file.rpartition("/")[0]) for row in rows if row.label}
    places = [(label, tree.place_of(f"{path}/").names) for label, path in folders]
    depth = max((len(names) for _, names in places), default=0)
    below_classes = False
    for level in range(depth):
        found = {(label, names[level]) for label, names in places if len(names) > level}
        within_classes = len({name for _, name in found}) == len(found)
        divides = len(found) > len({label for label, _ in found})
        if divides and (within_classes or below_classes):
            return level
        if within_classes and len(found) > 1:
            below_classes = True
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
    """Cut a path into pieces. The folders that name something take the `roles`, in turn.

    The split is given by the level `split_at` of `place`, or with `split_in_name` by the file's
    name. With `videos`, a YouTube id at the start of the name is the speaker.
    """
    folder = as_unpacked(file.rpartition("/")[0])
    above_place = folder.split("/") if folder else []
    if place:
        above_place = above_place[: -len(place)]
    pieces = [piece for name in above_place for piece in (Piece(name), SLASH)]
    video = _video_id(file) if videos else ""
    roles_left = [role for role in roles if not (video and role == "speaker")]
    label = ""  # until the class's folder is reached
    for at, level in enumerate(place):
        role = roles_left.pop(0) if level.name and roles_left else "_"
        if role == "label":
            label = level.name
        pieces += [*_level_pieces(level, role, label, gives_split=at == split_at), SLASH]
    if video:
        pieces += [Piece(video, "speaker", VIDEO), Piece("__"), ANY_NAME]
    elif split_in_name:
        pieces += _name_pieces(stem(file))
    else:
        pieces.append(ANY_NAME)
    return tuple(piece for piece in pieces if piece.text or piece.role)


def _level_pieces(level: Level, role: str, label: str, *, gives_split: bool) -> list[Piece]:
    """Cut one folder's name into pieces, giving `role` to what it names.

    `label` is the file's class, if a folder down to this one has named it.
    """
    if not level.name:
        whole_role = "split" if gives_split else ""
        if label and not level.side and level.folder.startswith(label):  # as in de/de_wavs
            return [Piece(label, "label"), Piece(level.folder.removeprefix(label), whole_role)]
        return [Piece(level.folder, whole_role)]
    if not level.side:
        return [Piece(level.folder, "split" if gives_split else role)]

    # It has both a name and a side, as de_train has.
    before, name, after = level.folder.partition(level.name)
    if not split_named(f"{before} {after}"):  # that cut the split's word, as de cuts dev in dev_de
        before, name, after = level.folder.rpartition(level.name)
    if not gives_split:
        return [Piece(before), Piece(name, role), Piece(after)]
    if split_named(before):
        return [*_with_split(before), Piece(name, role), Piece(after)]
    return [Piece(before), Piece(name, role), *_with_split(after)]


def _with_split(text: str) -> list[Piece]:
    """Cut the separators off the part of a folder's name that gives the split."""
    before, split, after = text.partition(text.strip(" ._-"))
    return [Piece(before), Piece(split, "split"), Piece(after)]


def _name_pieces(name: str) -> list[Piece]:
    """Cut a file's name around the word that gives its split, if it has one."""
    side = split_named(name)
    if not side:
        return [ANY_NAME]
    for word in [*HOLD_OUT.finditer(name), *WORD.finditer(name)]:
        if split_named(word[0]) == side:
            # What stands before the word is cut as the mirror image of what follows one.
            backwards = name[: word.start()][::-1]
            before = reversed(_beside_word(backwards))
            after = _beside_word(name[word.end() :])
            return [*before, Piece(word[0], "split"), *after]
    return [ANY_NAME]


def _beside_word(text: str) -> list[Piece]:
    """Return the pieces for what follows a word: its separator, if it has one, and the rest."""
    separator = text[:1] if text[:1] in " _-" else ""
    return [Piece(separator), ANY_NAME] if text != separator else [Piece(separator)]


def _video_id(file: str) -> str:
    """Return the YouTube id with which a file's name starts, or "" if it has none."""
    found = VIDEO_NAME.match(file.rpartition("/")[2])
    return found[1] if found else ""
