"""All corpora as one list of recordings, in which every input is accounted for."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from speechmill.config.sampling import longest_whole
from speechmill.config.settings import AudioSettings, ClassSettings, CorpusSettings
from speechmill.corpus.classes import choose_classes
from speechmill.corpus.listed import Listed, Roots, list_corpus
from speechmill.corpus.names import one_spelling, one_spelling_of_speakers, unique_names
from speechmill.corpus.propose.choices import Choices
from speechmill.corpus.questions import ask
from speechmill.corpus.recording import OVER_THE_CAP, Recording
from speechmill.corpus.repeats import without_repeats
from speechmill.corpus.suffixes import stem
from speechmill.runtime.errors import SpeechmillError, first_few
from speechmill.runtime.seeds import stable_hash


class Manifest(NamedTuple):
    """The recordings of all the corpora, with where they lie and how each corpus was read."""

    recordings: list[Recording]  # in the corpora's own order
    readings: list[tuple[str, Choices]]  # each corpus's layout, and how it was understood
    notes: list[str]
    folders: set[str]  # where the files really lie, links resolved
    roots: Roots


def read_manifest(
    corpus: CorpusSettings | Sequence[CorpusSettings],
    classes: ClassSettings = ClassSettings(),
    *,
    seed: int = 0,
    output: str = "",
    memory: Path | None = None,
    clip_seconds: float = AudioSettings.clip_seconds,
    to_train: bool = True,
    afresh: bool = False,
) -> Manifest:
    """Read every corpus. `afresh` is for `init`, which has no earlier run to agree with.

    Without `memory`, a folder for what is slow to read, archives are only glanced at.
    """
    corpora = [corpus] if isinstance(corpus, CorpusSettings) else corpus
    parts = _read_corpora(corpora, output, memory, seed, afresh=afresh)
    roots = {key: folder for part in parts for key, folder in part.roots.items()}
    notes = list(dict.fromkeys(note for folder in roots.values() for note in folder.notes))
    listed = choose_classes([row for part in parts for row in part.rows], classes)

    paths = [roots[row.root].real_path(row.file) for row in listed]
    longest = max(folder.longest_exported for folder in roots.values())
    recordings = without_repeats(_tidied(listed, notes), paths)
    recordings = _named(recordings, exports_stay_whole=longest <= longest_whole(clip_seconds))
    if to_train and not any(row.split in ("", "train") for row in recordings):
        held_out = [name for name, side in parts[0].choices.splits.items() if side != "none"]
        places = first_few(str(settings.audio) for settings in corpora)
        likely_name = held_out[0] if held_out else "test"
        raise ask(
            f"everything in {places} is held out or left out, as "
            f"{first_few(held_out) or 'the test set'}, so nothing can be trained on",
            {"corpus.splits": {likely_name: "train"}},
        )
    for settings, part in zip(corpora, parts, strict=True):
        if settings.max_per_class and not part.choices.is_frozen:
            _cap(recordings, part.roots, settings.max_per_class, seed)
    seen = set(paths)
    recordings += _unlisted(roots, listed, seen)
    folders = {path.rpartition("/")[0] for path in seen}
    readings = [(part.layout, part.choices) for part in parts]
    return Manifest(recordings, readings, notes, folders, roots)


def _read_corpora(
    corpora: Sequence[CorpusSettings], output: str, memory: Path | None, seed: int, *, afresh: bool
) -> list[Listed]:
    """Read each corpus, leaving out the output and the other corpora if they lie inside it."""
    skip = [output]
    for corpus in corpora:
        skip += filter(None, (corpus.audio, corpus.test_audio))
    parts = []
    for corpus, name in zip(corpora, _corpus_names(corpora), strict=True):
        try:
            part = list_corpus(corpus, skip, memory, seed, afresh=afresh)
            parts.append(_as_part(part, name))
        except SpeechmillError as problem:
            if name:
                problem.args = (f"the corpus {name}: {problem}",)
            raise
    return parts


def _corpus_names(corpora: Sequence[CorpusSettings]) -> list[str]:
    """Name the corpora by the ends of their paths, as far as it takes to tell them apart.

    A lone corpus needs no name, and gets "".
    """
    paths = [Path(str(corpus.audio)).parts for corpus in corpora]

    def name(path: tuple[str, ...]) -> str:
        for length in range(1, len(path)):
            ends = [other[-length:] for other in paths]
            if ends.count(path[-length:]) == 1:
                return "/".join(path[-length:])
        longest = len(path) - 1
        return "/".join(path[-longest:])

    return list(map(name, paths)) if len(paths) > 1 else [""]


def _as_part(listed: Listed, name: str) -> Listed:
    """Put a corpus's name before its roots and speakers, to keep them apart from another's."""
    if not name:
        return listed
    spelt = one_spelling_of_speakers(row.speaker for row in listed.rows)

    def prefixed(text: str) -> str:
        return f"{name}/{text}" if text else ""

    rows = [
        row._replace(
            root=f"{name}/{row.root}",
            # Kaldi names the utterance itself where it knows no speaker.
            speaker=prefixed(spelt[row.speaker]) if row.speaker != row.name else "",
            cut_from=prefixed(row.cut_from),
        )
        for row in listed.rows
    ]
    roots = {f"{name}/{root}": folder for root, folder in listed.roots.items()}
    return listed._replace(rows=rows, roots=roots)


def _tidied(rows: list[Recording], notes: list[str]) -> list[Recording]:
    """Return the rows with one spelling for each label and speaker, and note any merged labels."""
    labels = one_spelling(row.label for row in rows)
    speakers = one_spelling_of_speakers(row.speaker for row in rows if row.speaker) | {"": ""}
    if merged := first_few(f"{old!r} as {new!r}" for old, new in labels.items() if old != new):
        notes.append(f"labels that differ only by case, width or spacing are one class: {merged}")
    return [
        row
        if labels[row.label] == row.label and speakers[row.speaker] == row.speaker
        else row._replace(label=labels[row.label], speaker=speakers[row.speaker])
        for row in rows
    ]


def _named(rows: list[Recording], exports_stay_whole: bool) -> list[Recording]:
    """Return the rows with unique names, and with a reason for each that is left out or unlabelled.

    An exported clip keeps its name, unless it is to be cut again: then two would share one.
    """

    def origin(at: int) -> object:
        """Return what tells a row from its namesakes. Its tag is a hash of this."""
        row = rows[at]
        parts: list[object] = [row.root, row.file, row.span]
        if row.channel:
            parts.append(row.channel)
        if row.rejected and row.name:
            parts.append(row.name)
        return tuple(parts)

    wanted = [row.name or stem(row.file) for row in rows]
    exported = {at for at, row in enumerate(rows) if row.origin} if exports_stay_whole else set()
    is_test = [row.split == "test" for row in rows]
    names = unique_names(wanted, origin, is_test, exported)
    # `name` is field 5. `_replace(name=name)` would take a second on a corpus of half a million.
    rows = [
        Recording._make((*row[:5], name, *row[6:])) for row, name in zip(rows, names, strict=True)
    ]
    for at, row in enumerate(rows):
        if row.split == "unused":
            rows[at] = row._replace(unused="left out by corpus.splits")
        elif not (row.label or row.rejected or row.unused or row.split == "test"):
            rows[at] = row._replace(rejected="no label")
    return rows


def _cap(recordings: list[Recording], roots: Roots, limit: int, seed: int) -> None:
    """Mark unused, in place, all but `limit` recordings of each class of the corpus in `roots`.

    The corpus's validation set is capped separately, and its test set not at all.
    """
    classes = defaultdict(list)
    for at, row in enumerate(recordings):
        if row.root in roots and row.split != "test" and not (row.rejected or row.unused):
            classes[row.label, row.split == "val"].append(at)
    for members in classes.values():
        members.sort(key=lambda at: stable_hash(seed, "cap", recordings[at].name))
        for at in members[limit:]:
            recordings[at] = recordings[at]._replace(unused=OVER_THE_CAP)


def _unlisted(roots: Roots, listed: list[Recording], seen: set[str]) -> Iterator[Recording]:
    """Yield a row for each damaged or unopened archive, bad row and unlisted recording.

    The real paths of the unlisted recordings are added to `seen`.
    """
    for root, folder in roots.items():
        for place, reason in folder.rejects.items():
            yield Recording(place, root=root, rejected=reason)
        yield from (row._replace(root=root) for row in folder.unopened)
        named = {row.file for row in listed if row.root == root}
        whole = tuple(f"{place}/" for place in folder.counted_whole)
        for file in folder.audio:
            if file.startswith(whole) or file in named:
                continue
            path = folder.real_path(file)
            if path not in seen:
                seen.add(path)
                yield Recording(file, root=root, unused="not in any list")
