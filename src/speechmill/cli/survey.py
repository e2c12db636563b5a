"""Works out a corpus's settings for `init`, and tries them."""

import os
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from speechmill.cli.advice import Size
from speechmill.cli.parts import Section, find_pair_parts, find_parts
from speechmill.cli.trial_split import classes_set_aside
from speechmill.config import Config, load_config
from speechmill.corpus.clips import Utterance
from speechmill.corpus.folder import Choices, Folder
from speechmill.corpus.losses import check_lost_share
from speechmill.corpus.manifest import read_manifest
from speechmill.corpus.notices import set_aside_notice
from speechmill.corpus.pair_split import divide_pairs
from speechmill.corpus.pairs import read_pairs
from speechmill.corpus.scan import estimate_seconds
from speechmill.corpus.shards import estimate_clips, pair_paths
from speechmill.corpus.words import is_container, words
from speechmill.errors import Question, SpeechmillError, first_few

ROLES = ("file", "label", "speaker", "split")


def is_for_enhancement(root: Path) -> bool:
    """Whether nearly all the audio lies in folders of clean speech, noisy speech or noise."""
    folders = Counter(file.rpartition("/")[0] for file in Folder(str(root), sampled=True).audio)
    said = {folder: set(words(folder)) & {"clean", "noisy", "noise"} for folder in folders}
    share = sum(folders[folder] for folder in folders if said[folder]) / max(1, folders.total())
    return share > 0.8 and len(set().union(*said.values())) > 1


def survey_pairs(root: Path, section: Section) -> tuple[Size, Size]:
    """Returns the sizes of the pairs to train on, and of the test set."""
    find_pair_parts(root, section)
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
            p.name,
            p.clean,
            p.speaker,
            samples=2**30,
            given_split=p.split,
            speech_hash=f"{p.source}/{p.clean}",
        )
        for p in good
    ]
    divide_pairs(stand_ins, config.pair_split, seed=0)
    lengths = _seconds([pair_paths(pair, found.roots)[0] for pair in good])
    sides: dict[bool, list[tuple[int, float]]] = defaultdict(list)
    for pair, seconds in zip(good, lengths, strict=True):
        sides[pair.split == "test"].append((1, seconds))
    return _size(sides[False]), _size(sides[True])


def survey_language(roots: list[Path], sections: list[Section]) -> tuple[dict[str, Size], Size]:
    """Returns the size of each class, and that of the test set."""
    for root, section in zip(roots, sections, strict=True):
        find_parts(root, section)
    config = load_config({"corpus": sections})
    manifest = read_manifest(config.corpora)
    layouts = ", ".join(layout for layout, _ in manifest.readings)
    rows = [row for row in manifest.recordings if not (row.rejected or row.unused)]
    sizes = Counter(row.label for row in rows if row.split != "test")
    print(f"Found {len(rows)} recordings in {len(sizes)} classes (layout: {layouts}).")
    print(
        f"  classes   {first_few((f'{label} {n}' for label, n in sizes.most_common()[::-1]), 12)}"
    )
    print(f"  speakers  {len({row.speaker for row in rows} - {''}) or 'not given'}")
    if own := Counter(row.split for row in rows if row.split):
        print(f"  own split {', '.join(f'{count} {part}' for part, count in own.items())}")
    for reason, count in Counter(row.unused or row.rejected for row in manifest.recordings).items():
        if reason:
            print(f"  left out  {count}: {reason}")
    for (_, choices), section in zip(manifest.readings, sections, strict=True):
        _show_choices(replace(choices, notes=[]))
        _write_choices(choices, section)
    _show_choices(Choices(notes=manifest.notes))
    check_lost_share(manifest, limit=config.max_rejected)
    _check_rejects(
        [(row.file, row.rejected) for row in manifest.recordings if not row.unused], config
    )
    if len(sizes) < 2:
        raise Question(
            f"there is only the class {first_few(sizes)}, so nothing to tell apart; "
            "point corpus.audio at the folder that holds a folder for each language, or give "
            "a table in corpus.labels"
        )
    packed = [manifest.roots[row.root].packed.get(row.file) for row in rows]
    paths = [os.path.join(manifest.roots[row.root].root, row.file) for row in rows]
    estimates = [
        estimate_clips(row, member.seconds if member else seconds, config.audio.clip_seconds)
        for row, member, seconds in zip(rows, packed, _seconds(paths), strict=True)
    ]
    counts = [clips for clips, _ in estimates]
    if set_aside := classes_set_aside(rows, counts, manifest.roots, config):
        print(f"  set aside {set_aside_notice(set_aside)}")
    classes: dict[str, list[tuple[int, float]]] = defaultdict(list)
    for row, estimate in zip(rows, estimates, strict=True):
        classes["" if row.split == "test" else row.label].append(estimate)
    test = _size(classes.pop("", []))
    return {label: _size(own) for label, own in classes.items()}, test


def _seconds(paths: list[str]) -> list[float]:
    return estimate_seconds(paths, [os.path.getsize(p) if os.path.isfile(p) else 0 for p in paths])


def _size(estimates: list[tuple[int, float]]) -> Size:
    return Size(len(estimates), sum(e[0] for e in estimates), sum(e[1] for e in estimates))


def _show_choices(choices: Choices) -> None:
    for table, roles in choices.columns.items():
        taken = ", ".join(f"{heading}: {role or 'not read'}" for heading, role in roles.items())
        print(f"  columns   of {os.path.relpath(table)}: {taken or 'no header'}")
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
