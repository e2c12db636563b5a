"""Works out a corpus's settings for `init`, and tries them as far as it can without decoding."""

import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from speechmill.config import Config, load_config
from speechmill.corpus.clips import Clip, Utterance
from speechmill.corpus.folder import Choices, Folder, suffix
from speechmill.corpus.manifest import read_manifest
from speechmill.corpus.pair_names import side_named
from speechmill.corpus.pair_split import divide_pairs
from speechmill.corpus.pairs import read_pairs
from speechmill.corpus.readers import READERS
from speechmill.corpus.readers.table import read_table
from speechmill.corpus.recording import Recording
from speechmill.corpus.split import divide
from speechmill.corpus.words import is_container, split_named
from speechmill.errors import Question, SpeechmillError, first_few
from speechmill.settings import CorpusSettings, SplitSettings

Section = dict[str, Any]  # of the config; it is filled as far as the survey gets
CONTEST = {
    "audio": "trainingdata",
    "labels": "trainingdata.csv",
    "test_audio": "testingdata",
    "test_list": "testingdata.csv",
    "test_answers": "testinganswers.csv",
}
ROLES = ("file", "label", "speaker", "split")


def is_for_enhancement(root: Path) -> bool:
    """Whether a folder of clean speech has noisy speech or noise beside it."""
    tops = [path for path in root.iterdir() if path.is_dir()]
    inner = (p for top in tops if split_named(top.name) for p in top.iterdir() if p.is_dir())
    names = [path.name.lower() for path in (*tops, *inner)]
    sides = set(map(side_named, names))
    return "noisy" in sides or "clean" in names or ("clean" in sides and "noise" in names)


def survey_pairs(root: Path, section: Section) -> None:
    tops = {path.name.lower(): str(path) for path in sorted(root.iterdir()) if path.is_dir()}
    plain: Section = {key: tops[key] for key in ("clean", "noisy", "noise") if key in tops}
    only_those = plain and plain.keys() >= set(filter(side_named, tops))
    section |= plain if only_those else {"root": str(root)}
    if "noise" in plain:
        section["noise"] = plain["noise"]
    config = load_config({"enhancement": section})
    found = read_pairs(config.enhancement)
    good = [pair for pair in found.pairs if not pair.rejected]
    print(
        f"Found {len(good)} pairs for enhancement, {sum(p.split == 'test' for p in good)} of them "
        f"for testing; speakers: {len({pair.speaker for pair in good} - {''}) or 'not given'}; "
        f"unpaired files: {len(found.pairs) - len(good)}."
    )
    _show_choices(found.choices)
    _check_rejects([(p.noisy or p.clean, p.rejected) for p in found.pairs], config)
    stand_ins = [
        Utterance(
            p.name, p.clean, p.speaker, samples=2**30, given_split=p.split, speech_hash=p.clean
        )
        for p in good
    ]
    divide_pairs(stand_ins, config.pair_split, seed=0)


def survey_language(root: Path, section: Section) -> str:
    """Returns the value for split.train_per_class."""
    entries = {path.name.lower(): str(path) for path in sorted(root.iterdir())}
    if {"trainingdata", "trainingdata.csv"} <= entries.keys():
        section |= {key: entries[name] for key, name in CONTEST.items() if name in entries}
    section.setdefault("audio", str(root))
    _choose_tables(root, section)
    config = load_config({"corpus": section})
    manifest = read_manifest(config.corpus)
    rows = [row for row in manifest.recordings if not (row.rejected or row.unused)]
    sizes = Counter(row.label for row in rows if row.split != "test")
    print(f"Found {len(rows)} recordings in {len(sizes)} classes (layout: {manifest.layout}).")
    print(
        f"  classes   {first_few((f'{label} {n}' for label, n in sizes.most_common()[::-1]), 12)}"
    )
    print(f"  speakers  {len({row.speaker for row in rows} - {''}) or 'not given'}")
    if own := Counter(row.split for row in rows if row.split):
        print(f"  own split {', '.join(f'{count} {part}' for part, count in own.items())}")
    for reason, count in Counter(row.unused or row.rejected for row in manifest.recordings).items():
        if reason:
            print(f"  left out  {count}: {reason}")
    _show_choices(manifest.choices)
    _write_choices(manifest.choices, section)
    _check_rejects(
        [(row.file, row.rejected) for row in manifest.recordings if not row.unused], config
    )
    if len(sizes) < 2:
        raise Question(
            f"there is only the class {first_few(sizes)}, so nothing to tell apart; "
            "point corpus.audio at the folder that holds a folder for each language, or give "
            "a table in corpus.labels"
        )
    lopsided = min(sizes.values()) * len(sizes) < sizes.total() / 2
    return _workable_split(rows, sorted(sizes), ["all"] if lopsided else ["auto", "all"])


def _choose_tables(root: Path, section: Section) -> None:
    """Each table that is named after a split; or else the one that says the most."""
    folder = Folder(os.path.abspath(section["audio"]))
    others = ("kaldi", "common_voice", "fleurs", "audiofolder")
    if any(READERS[layout].recognises(folder, CorpusSettings()) for layout in others):
        return
    files: dict[str, set[str]] = {}
    merits: dict[str, int] = {}
    for table in Folder(str(root)).others:
        path = root / table
        if suffix(table) not in ("csv", "tsv", "txt", "lst") or table.count("/") > 1:
            continue
        if str(path) in (section.get("test_list"), section.get("test_answers")):
            continue
        try:
            rows = list(
                read_table(path, folder, CorpusSettings(), training_speakers=(), labelled=False)
            )
            rows = _with_labels(path, folder, rows)
        except SpeechmillError as error:
            if suffix(table) in ("csv", "tsv"):
                print(f"Not a label table: {error}")
            continue
        if _side(path, root) or any(row.label for row in rows):
            files[str(path)] = {row.file for row in rows if not row.rejected}
            merits[str(path)] = sum(bool(row.label) + bool(row.speaker) for row in rows)
    tables = [table for table in files if files[table]]
    best = max(tables, key=merits.__getitem__, default=None)
    # A table that only repeats the best one's files, and speaks of no split, adds nothing.
    divided = {_side(Path(table), root) for table in tables} - {"", "train"}
    chosen = [
        table
        for table in tables
        if table == best
        or not files[table] <= files[best or table]
        or (divided and _side(Path(table), root))
    ]
    if best and merits[best]:
        section["labels"] = chosen if len(chosen) > 1 else best
        if len(chosen) == 1 and _side(Path(best), root) in ("val", "test"):
            section["splits"] = {Path(best).name: _side(Path(best), root)}


def _with_labels(path: Path, folder: Folder, rows: list[Recording]) -> list[Recording]:
    """A table with no header has labels only if it is read as one that must."""
    try:
        return list(read_table(path, folder, CorpusSettings(), training_speakers=()))
    except SpeechmillError:
        return rows


def _side(table: Path, root: Path) -> str:
    return split_named(str(table.relative_to(root).with_suffix("")))


def _show_choices(choices: Choices) -> None:
    for table, roles in choices.columns.items():
        taken = ", ".join(f"{heading}: {role or 'not read'}" for heading, role in roles.items())
        print(f"  columns   of {os.path.relpath(table)}: {taken or 'a file, then its label'}")
    for role, names in choices.folders.items():
        if shown := first_few(sorted(name for name in names if name and not is_container(name))):
            print(f"  folders   {shown}: {role}")
    for name, side in choices.splits.items():
        print(f"  split     {name}: {'no split' if side == 'none' else side}")
    for note in choices.notes:
        print(f"  note      {note}")


def _write_choices(choices: Choices, section: Section) -> None:
    """A column is written down where all the label tables agree on it."""
    test_tables = {
        os.path.abspath(section[k]) for k in ("test_list", "test_answers") if k in section
    }
    tables = [roles for table, roles in choices.columns.items() if table not in test_tables]
    for role in ROLES:
        headings = {next((h for h in roles if roles[h] == role), None) for roles in tables}
        if len(headings) == 1 and (heading := headings.pop()):
            section[f"{role}_column"] = heading
    read = {heading for roles in choices.columns.values() for heading in roles if roles[heading]}
    if unread := sorted({heading for roles in tables for heading in roles} - read):
        section["ignore_columns"] = unread
    if choices.splits:
        section["splits"] = choices.splits


def _check_rejects(rows: Sequence[tuple[str, str]], config: Config) -> None:
    """For (file, why it is rejected or "")."""
    rejected = [row for row in rows if row[1]]
    if len(rejected) > config.max_rejected * len(rows):
        kind = Question if len(rejected) < len(rows) else SpeechmillError
        advice = "; to go on without them, raise max_rejected" * (kind is Question)
        raise kind(
            f"{len(rejected)} of {len(rows)} inputs cannot be used, such as "
            f"{rejected[0][0]} ({rejected[0][1]}){advice}"
        )


def _workable_split(rows: list[Recording], labels: list[str], options: list[Any]) -> str:
    """Tries the split with one clip standing in for each recording."""
    clips = [
        Clip(
            row.name,
            row.file,
            label=row.label,
            speaker=row.speaker,
            given_split=row.split,
            file_hash=f"{row.root}/{row.file}",
            sound_hash=row.name,
        )
        for row in rows
    ]
    for train in options:
        try:
            divide(clips, labels, SplitSettings(train_per_class=train), seed=0)
        except SpeechmillError as error:
            problem = error
        else:
            return str(train)
    raise Question(str(problem))
