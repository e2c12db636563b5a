"""`speechmill init`: looks at a corpus and writes a short config for it."""

import os
import shutil
from argparse import Namespace
from collections import Counter
from pathlib import Path

import yaml

from speechmill.cli.run import DEFAULT_CONFIG, HOME
from speechmill.config import load_config
from speechmill.corpus.manifest import read_manifest
from speechmill.corpus.pairs import read_pairs
from speechmill.errors import SpeechmillError, first_few
from speechmill.settings import CorpusSettings

CONTEST = {
    "audio": "trainingdata",
    "labels": "trainingdata.csv",
    "test_audio": "testingdata",
    "test_list": "testingdata.csv",
    "test_answers": "testinganswers.csv",
}
LANGUAGE_SETTINGS = """\
split:
  train_per_class: {train} # auto: as many from each class as the smallest allows; all: every clip
augment:
  mode: stored # online writes no PNGs, and takes a seventh of the disk
train: [main, augmented] # under 10,000 clips, tdnn learns more, and whisper far more
"""
ENHANCEMENT_SETTINGS = """\
  model:
    preset: published # needs a GPU; small learns on a CPU
"""


def main(options: Namespace) -> int:
    root, config = Path(options.corpus), Path(options.config)
    if not root.is_dir():
        raise SpeechmillError(f"there is no folder {root}")
    if config.exists():
        raise SpeechmillError(f"{config} exists; remove it, or name another with --config")
    entries = {path.name.lower(): path for path in sorted(root.iterdir())}
    enhancement = any(
        name.startswith(("clean", "noisy")) and p.is_dir() for name, p in entries.items()
    )
    settings = (_enhancement if enhancement else _language)(root, entries)
    heading = "# The other settings are in speechmill's docs/configuration.md.\noutput: results\n"
    config.write_text(heading + settings, encoding="utf-8")
    flags = "" if options.config == DEFAULT_CONFIG else f" --configfile {config}"
    if options.slurm:
        if not os.path.exists("profiles/slurm"):
            shutil.copytree(HOME / "profiles/slurm", "profiles/slurm")
        print("Set your account and partitions in profiles/slurm/config.yaml.")
        flags += " --profile profiles/slurm"
    print(f"Wrote {config}. Look it over, then: speechmill run{flags}")
    return 0


def _enhancement(root: Path, entries: dict[str, Path]) -> str:
    found = {key: str(path) for key, path in entries.items() if key in ("clean", "noisy", "noise")}
    section = {"enhancement": found or {"root": str(root)}}
    pairs, _ = read_pairs(load_config(section).enhancement)
    good = [pair for pair in pairs if not pair.rejected]
    print(
        f"Found {len(good)} pairs for enhancement, {sum(pair.test for pair in good)} of them for "
        f"testing; speakers: {len({pair.speaker for pair in good})}; "
        f"unpaired files: {len(pairs) - len(good)}."
    )
    return yaml.safe_dump(section, sort_keys=False, allow_unicode=True) + ENHANCEMENT_SETTINGS


def _language(root: Path, entries: dict[str, Path]) -> str:
    corpus = {key: str(entries[name]) for key, name in CONTEST.items() if name in entries}
    corpus.setdefault("audio", str(root))
    test_tables = [corpus.get("test_list"), corpus.get("test_answers")]
    if table := _label_table(root, corpus["audio"], skip=test_tables):
        corpus["labels"] = table
    manifest = read_manifest(load_config({"corpus": corpus}).corpus)
    rows = [row for row in manifest.recordings if not (row.rejected or row.unused)]
    sizes = Counter(row.label for row in rows if row.split != "test")
    if not sizes:
        first = manifest.recordings[0]
        raise SpeechmillError(
            f"nothing to train on; {first.file}: {first.rejected or 'a test file'}"
        )
    print(f"Found {len(rows)} recordings in {len(sizes)} classes (layout: {manifest.layout}).")
    print(
        f"  classes   {first_few((f'{label} {n}' for label, n in sizes.most_common()[::-1]), 12)}"
    )
    print(f"  speakers  {len({row.speaker for row in rows} - {''}) or 'not given'}")
    if own := Counter(row.split for row in rows if row.split):
        print(f"  own split {', '.join(f'{count} {part}' for part, count in own.items())}")
    for reason, count in Counter(row.rejected or row.unused for row in manifest.recordings).items():
        if reason:
            print(f"  left out  {count}: {reason}")
    lopsided = min(sizes.values()) * len(sizes) < sizes.total() / 2
    section = yaml.safe_dump({"corpus": corpus}, sort_keys=False, allow_unicode=True)
    return section + LANGUAGE_SETTINGS.format(train="all" if lopsided else "auto")


def _label_table(root: Path, audio: str, *, skip: list[str | None]) -> str | None:
    """The table at the top of the corpus that labels the most recordings, and names speakers."""
    merits = {}
    tables = [p for p in sorted(root.iterdir()) if p.suffix.lower() in (".csv", ".tsv")]
    for table in (t for t in tables if t.name.lower() != "metadata.csv" and str(t) not in skip):
        try:
            rows = read_manifest(CorpusSettings(os.path.abspath(audio), str(table))).recordings
        except SpeechmillError as error:
            print(f"Not a label table: {error}")
            continue
        merits[str(table)] = sum(bool(row.label) + bool(row.speaker) for row in rows)
    return max(merits, key=merits.__getitem__, default=None)
