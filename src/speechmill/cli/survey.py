"""Works out a corpus's description for `init`, shows it, and tries it."""

import math
import os
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

from speechmill.cli.advice import Size
from speechmill.cli.shown import show, show_choices, show_left_out, show_pairs, show_recordings
from speechmill.cli.trial_split import classes_set_aside, every_class_splits
from speechmill.cli.trial_voices import as_settings, listen_for_speakers
from speechmill.config.loading import load_config
from speechmill.config.settings import AudioSettings, PairSettings, each
from speechmill.config.whole import Config
from speechmill.corpus.clips import Utterance
from speechmill.corpus.folder import Packed
from speechmill.corpus.losses import check_lost_share
from speechmill.corpus.manifest import Manifest, read_manifest
from speechmill.corpus.propose.parts import Section, find_parts
from speechmill.corpus.questions import ask
from speechmill.corpus.recording import Recording
from speechmill.corpus.scan import estimate_seconds
from speechmill.pairs.divide import divide_pairs
from speechmill.pairs.reading import read_pairs
from speechmill.prepare.clues import clues_in
from speechmill.prepare.shards import estimate_clips
from speechmill.runtime.errors import SpeechmillError, first_few
from speechmill.split.notices import set_aside_notice

SHORT_SHARE = 0.05  # of the recordings; if more are under the usual minimum, that is their nature
SHORTEST_WORD = 0.1  # seconds
PLAIN_LAYOUTS = ("folders", "table")  # which the rest of the description implies


def survey_pairs(section: Section) -> tuple[Size, Size]:
    """Complete the `enhancement` section. Returns the sizes of the training and the test pairs."""
    config = load_config({"enhancement": section})
    found = read_pairs(config.enhancement)
    good = [pair for pair in found.pairs if not (pair.rejected or pair.unused)]
    if all(pair.noisy for pair in good):
        section.pop("noise", None)  # they are mixed already
    print(
        f"Found {len(good)} pairs for enhancement, {sum(p.split == 'test' for p in good)} of them "
        f"for testing; speakers: {len({pair.speaker for pair in good} - {''}) or 'not given'}."
    )
    show("pattern", (f"{side}: {text}" for side, text in section.get("pattern", {}).items()))
    show("noise", [f"{section['noise']} is mixed in"] if "noise" in section else [])
    show_choices(found.choices)
    show_pairs(good)
    show_left_out(pair.unused or pair.rejected for pair in found.pairs)
    show("note", found.notes)
    tried = [(pair.noisy or pair.clean, pair.rejected) for pair in found.pairs if not pair.unused]
    _check_rejects(tried, config)
    stand_ins = [
        Utterance(p.name, p.clean, p.speaker, samples=2**30, given_split=p.split)._replace(
            speech_hash=f"{p.source}/{p.clean}"
        )
        for p in good
    ]
    divide_pairs(stand_ins, config.pair_split, seed=0)
    lengths = _seconds([found.files_of(pair)[0] for pair in good])
    if _are_short(lengths, PairSettings.segment_seconds / 2, share=0.5):
        section["min_seconds"] = SHORTEST_WORD
    sides: dict[bool, list[tuple[int, float]]] = defaultdict(list)
    for pair, seconds in zip(good, lengths, strict=True):
        sides[pair.split == "test"].append((1, seconds))
    return _size(sides[False]), _size(sides[True])


def survey_language(
    roots: list[Path], sections: list[Section], others: Section
) -> tuple[dict[str, Size], Size]:
    """Fill in each corpus's section, and in `others` any other setting that the corpora need.

    Returns the size of each class, and that of the test set.
    """
    for root, section in zip(roots, sections, strict=True):
        find_parts(root, section)
    config = load_config({"corpus": sections})
    manifest = read_manifest(config.corpora, afresh=True)
    # Before anything is written down: a description of half a corpus would outlast its repair.
    check_lost_share(manifest, limit=config.max_rejected)
    rows = [row for row in manifest.recordings if not (row.rejected or row.unused)]
    sizes = Counter(row.label for row in rows if row.split != "test")
    layouts = first_few(layout for layout, _ in manifest.readings)
    print(f"Found {len(rows)} recordings in {len(sizes)} classes (layout: {layouts}).")
    show("classes", [first_few((f"{label} {n}" for label, n in sizes.most_common()[::-1]), 12)])
    for (layout, choices), section in zip(manifest.readings, sections, strict=True):
        section |= {key: _plain(value) for key, value in choices.as_settings().items()}
        if layout in PLAIN_LAYOUTS:
            del section["layout"]
    if not any(row.split == "test" and row.label for row in rows):
        others["split"] = {"test_per_class": "auto"}
    rows, found = _with_found_speakers(rows, manifest, sections, config)
    show("speakers", found or [str(len({row.speaker for row in rows} - {""}) or "not given")])
    if own := Counter(row.split for row in rows if row.split):
        show("own split", [", ".join(f"{count} {part}" for part, count in own.items())])
    if "split" in others:
        show("test set", ["the corpus has none with labels, so the run holds one out"])
    for _, choices in manifest.readings[:2]:
        show_choices(choices)
    show_recordings(rows)
    show_left_out(row.unused or row.rejected for row in manifest.recordings)
    show("note", manifest.notes)

    _check_rejects([(r.file, r.rejected) for r in manifest.recordings if not r.unused], config)
    if len(sizes) < 2:
        problem = f"there is only the class {first_few(sizes)}, so nothing to tell apart"
        if any(folder.still_packed() for folder in manifest.roots.values()):
            raise ask(f"{problem}, unless more are still packed", {"corpus.read_archives": True})
        raise ask(problem, {"corpus.pattern": "{_}/{label}/{_}", "corpus.labels": "labels.csv"})
    folders = [manifest.roots[row.root] for row in rows]
    lengths = _seconds(
        [
            (os.path.join(folder.root, row.file), folder.packed.get(row.file))
            for row, folder in zip(rows, folders, strict=True)
        ]
    )
    estimates = [
        estimate_clips(row, seconds, config.audio.clip_seconds)
        for row, seconds in zip(rows, lengths, strict=True)
    ]
    if _are_short([seconds for _, seconds in estimates], AudioSettings.min_seconds):
        others["audio"] = {"min_seconds": SHORTEST_WORD}
        config = load_config({"corpus": sections} | others)
        show("short", [f"many recordings are brief, so audio.min_seconds is {SHORTEST_WORD}"])
    if set_aside := classes_set_aside(rows, [n for n, _ in estimates], manifest.roots, config):
        show("set aside", [set_aside_notice(set_aside)])
    classes: dict[str, list[tuple[int, float]]] = defaultdict(list)
    for row, estimate in zip(rows, estimates, strict=True):
        classes["" if row.split == "test" else row.label].append(estimate)
    test = _size(classes.pop("", []))
    return {label: _size(own) for label, own in classes.items()}, test


def _with_found_speakers(
    rows: list[Recording], manifest: Manifest, sections: list[Section], config: Config
) -> tuple[list[Recording], list[str]]:
    """Write speakers that the sound confirms into the sections. Returns the rows, and what to say.

    Named speakers never give way, so they are left for the run to find if they allow no split.
    """
    clues, said = clues_in(manifest, config.corpora), []
    roots = [name for name in manifest.roots if name.rpartition("/")[2] == "audio"]
    for root, section, (_, choices) in zip(roots, sections, manifest.readings, strict=True):
        own, folder = [row for row in rows if row.root == root], manifest.roots[root]
        voices = listen_for_speakers(own, folder, clues)
        if not voices.speakers:
            continue
        named = [row._replace(speaker=voices.speakers.get(row.name, row.speaker)) for row in rows]
        settings = as_settings(voices, own, folder, section)
        line = f"{len(set(voices.speakers.values()))}, since {voices.parts[-1]} goes with the voice"
        if not (settings and every_class_splits(named)):
            said.append(f"{line}; the run keeps them apart as far as it can")
            continue
        said.append(line)
        rows = named
        section |= settings
        if "pattern" in settings:
            choices.settings["pattern"] = each(settings["pattern"])
        if "pattern" in settings and folder.still_packed():  # a pattern would open them
            section["read_archives"] = False
        if heading := settings.get("speaker_column"):
            section["ignore_columns"] = [
                h for h in section.get("ignore_columns", []) if h != heading
            ]
    return rows, said


def _plain(value: object) -> object:
    """Return a list of one pattern as that pattern."""
    is_one_pattern = isinstance(value, list) and len(value) == 1 and "{" in value[0]
    return value[0] if isinstance(value, list) and is_one_pattern else value


def _seconds(files: list[tuple[str, Packed | None]]) -> list[float]:
    """Estimate the length of each file, which has a path and perhaps a place in an archive."""
    paths = [path for path, _ in files]
    loose = estimate_seconds(paths, [os.path.getsize(p) if os.path.isfile(p) else 0 for p in paths])
    return [
        packed.seconds if packed else own for (_, packed), own in zip(files, loose, strict=True)
    ]


def _are_short(lengths: Sequence[float], least: float, share: float = SHORT_SHARE) -> bool:
    return sum(SHORTEST_WORD <= seconds < least for seconds in lengths) > share * len(lengths)


def _size(estimates: list[tuple[int, float]]) -> Size:
    return Size(len(estimates), sum(e[0] for e in estimates), sum(e[1] for e in estimates))


def _check_rejects(rows: Sequence[tuple[str, str]], config: Config) -> None:
    """Stop if too many of the inputs are rejected. Each is a file, and why it is rejected or ""."""
    rejected = [row for row in rows if row[1]]
    if len(rejected) > config.max_rejected * len(rows):
        problem = (
            f"{len(rejected)} of {len(rows)} inputs cannot be used, such as "
            f"{rejected[0][0]} ({rejected[0][1]})"
        )
        if len(rejected) == len(rows):
            raise SpeechmillError(problem)
        share = math.ceil(100 * len(rejected) / len(rows)) / 100
        raise ask(f"{problem}; mend them, or go on without them", {"max_rejected": share})
