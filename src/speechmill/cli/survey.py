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
from speechmill.config.whole import SOUNDS, Config
from speechmill.corpus.clips import Utterance
from speechmill.corpus.folder import Packed
from speechmill.corpus.losses import check_lost_share
from speechmill.corpus.manifest import Manifest, read_manifest
from speechmill.corpus.propose.parts import Section, find_parts
from speechmill.corpus.questions import ask, with_labelling
from speechmill.corpus.recording import Pair, Recording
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

Estimate = tuple[int, float]  # a recording's clips and seconds


def survey_pairs(section: Section) -> tuple[Size, Size]:
    """Complete the `enhancement` section, and return the sizes of the training and test pairs."""
    config = load_config({"enhancement": section})
    found = read_pairs(config.enhancement)
    good = [pair for pair in found.pairs if not (pair.rejected or pair.unused)]
    if all(pair.noisy for pair in good):
        for setting in SOUNDS:
            section.pop(setting, None)  # they are mixed already
    test_pairs = [pair for pair in good if pair.split == "test"]
    if all(pair.noisy for pair in test_pairs) and (idle := section.pop("test_noise", None)):
        found.notes.append(f"{idle} is not used; name test_speakers, and set it as test_noise")
    speakers = {pair.speaker for pair in good if pair.speaker}
    print(
        f"Found {len(good)} pairs for enhancement, {len(test_pairs)} of them "
        f"for testing; speakers: {len(speakers) or 'not given'}."
    )
    if any(pair.speaker and pair.speaker_guessed for pair in good):
        show("speakers", ["are guessed from the paths; the run checks that against the voices"])
    show("pattern", (f"{side}: {text}" for side, text in section.get("pattern", {}).items()))
    for setting in filter(section.get, SOUNDS):
        show(setting, [f"{section[setting]} is mixed in"])
    show_choices(found.choices)
    show_pairs(good)
    show_left_out(pair.unused or pair.rejected for pair in found.pairs)
    show("note", found.notes)

    tried = [(pair.noisy or pair.clean, pair.rejected) for pair in found.pairs if not pair.unused]
    _check_rejects(tried, config)
    _try_pair_split(good, config)
    lengths = _seconds([found.files_of(pair)[0] for pair in good])
    if _are_short(lengths, PairSettings.segment_seconds / 2, share=0.5):
        section["min_seconds"] = SHORTEST_WORD
    training: list[Estimate] = []
    test: list[Estimate] = []
    for pair, seconds in zip(good, lengths, strict=True):
        side = test if pair.split == "test" else training
        side.append((1, seconds))
    return _size(training), _size(test)


def survey_language(
    roots: list[Path], sections: list[Section], others: Section
) -> tuple[dict[str, Size], Size]:
    """Fill in each corpus's section, and in `others` any other setting that the corpora need.

    Returns the size of each class, and that of the test set.
    """
    for root, section in zip(roots, sections, strict=True):
        if "labels" not in section:
            find_parts(root, section)
    config = load_config({"corpus": sections})
    manifest = read_manifest(config.corpora, afresh=True)
    # Before anything is written down: a description of half a corpus would outlast its repair.
    check_lost_share(manifest, limit=config.max_rejected)
    rows = [row for row in manifest.recordings if not (row.rejected or row.unused)]
    class_sizes = Counter(row.label for row in rows if row.split != "test")
    _show_classes(len(rows), class_sizes, manifest)

    for (layout, choices), section in zip(manifest.readings, sections, strict=True):
        section |= {key: _plain(value) for key, value in choices.as_settings().items()}
        if layout in PLAIN_LAYOUTS:
            del section["layout"]
    if not any(row.split == "test" and row.label for row in rows):
        others["split"] = {"test_per_class": "auto"}
    rows, speaker_lines = _with_found_speakers(rows, manifest, sections, config)
    _show_reading(rows, manifest, speaker_lines, holds_out_test="split" in others)

    tried = [(row.file, row.rejected) for row in manifest.recordings if not row.unused]
    _check_rejects(tried, config)
    _require_two_classes(class_sizes, manifest)
    estimates = _estimates(rows, manifest, config.audio.clip_seconds)
    if _are_short([seconds for _, seconds in estimates], AudioSettings.min_seconds):
        others["audio"] = {"min_seconds": SHORTEST_WORD}
        config = load_config({"corpus": sections} | others)
        show("short", [f"many recordings are brief, so audio.min_seconds is {SHORTEST_WORD}"])
    clip_counts = [clips for clips, _ in estimates]
    if set_aside := classes_set_aside(rows, clip_counts, manifest.roots, config):
        show("set aside", [set_aside_notice(set_aside)])

    by_class: dict[str, list[Estimate]] = defaultdict(list)
    test: list[Estimate] = []
    for row, estimate in zip(rows, estimates, strict=True):
        if row.split == "test" or not row.label:
            test.append(estimate)
        else:
            by_class[row.label].append(estimate)
    return {label: _size(members) for label, members in by_class.items()}, _size(test)


def _try_pair_split(pairs: list[Pair], config: Config) -> None:
    """Split stand-ins for the pairs, so that a split which cannot be made fails now."""
    stand_ins = [
        Utterance(
            pair.name,
            pair.clean,
            pair.speaker,
            samples=2**30,  # so that none is too short
            given_split=pair.split,
            speech_hash=f"{pair.source}/{pair.clean}",
        )
        for pair in pairs
    ]
    divide_pairs(stand_ins, config.pair_split, seed=0)


def _show_classes(recordings: int, class_sizes: Counter[str], manifest: Manifest) -> None:
    layouts = first_few(layout for layout, _ in manifest.readings)
    print(f"Found {recordings} recordings in {len(class_sizes)} classes (layout: {layouts}).")
    smallest_first = [f"{label} {size}" for label, size in reversed(class_sizes.most_common())]
    show("classes", [first_few(smallest_first, 12)])


def _show_reading(
    rows: list[Recording], manifest: Manifest, speaker_lines: list[str], *, holds_out_test: bool
) -> None:
    """Print the speakers, the splits, the choices made, some examples, and what is left out."""
    if speaker_lines:
        show("speakers", speaker_lines)
    else:
        speakers = {row.speaker for row in rows if row.speaker}
        show("speakers", [str(len(speakers) or "not given")])
    split_sizes = Counter(row.split for row in rows if row.split)
    if split_sizes:
        show("own split", [", ".join(f"{size} {split}" for split, size in split_sizes.items())])
    if holds_out_test:
        show("test set", ["the corpus has none with labels, so the run holds one out"])
    for _, choices in manifest.readings[:2]:
        show_choices(choices)
    show_recordings(rows)
    show_left_out(row.unused or row.rejected for row in manifest.recordings)
    show("note", manifest.notes)


def _require_two_classes(class_sizes: Counter[str], manifest: Manifest) -> None:
    """Ask where the other classes are, if fewer than two were found."""
    if len(class_sizes) >= 2:
        return
    problem = f"there is only the class {first_few(class_sizes)}, so nothing to tell apart"
    if any(folder.still_packed() for folder in manifest.roots.values()):
        raise ask(f"{problem}, unless more are still packed", {"corpus.read_archives": True})
    problem = with_labelling(problem, manifest.roots[manifest.recordings[0].root].root)
    raise ask(problem, {"corpus.pattern": "{_}/{label}/{_}", "corpus.labels": "labels.csv"})


def _estimates(rows: list[Recording], manifest: Manifest, clip_seconds: float) -> list[Estimate]:
    """Estimate each recording's clips and seconds."""
    files = []
    for row in rows:
        folder = manifest.roots[row.root]
        files.append((os.path.join(folder.root, row.file), folder.packed.get(row.file)))
    return [
        estimate_clips(row, seconds, clip_seconds)
        for row, seconds in zip(rows, _seconds(files), strict=True)
    ]


def _with_found_speakers(
    rows: list[Recording], manifest: Manifest, sections: list[Section], config: Config
) -> tuple[list[Recording], list[str]]:
    """Write speakers that the sound confirms into the sections.

    Returns the rows with those speakers, and a line to show for each corpus in which some were
    found. Named speakers never give way, so they are left for the run to find if they allow no
    split.
    """
    clues = clues_in(manifest, config.corpora)
    lines = []
    roots = [name for name in manifest.roots if name.rpartition("/")[2] == "audio"]
    for root, section, (_, choices) in zip(roots, sections, manifest.readings, strict=True):
        corpus_rows = [row for row in rows if row.root == root]
        folder = manifest.roots[root]
        voices = listen_for_speakers(corpus_rows, folder, clues)
        if not voices.speakers:
            continue
        named = [row._replace(speaker=voices.speakers.get(row.name, row.speaker)) for row in rows]
        settings = as_settings(voices, corpus_rows, folder, section)
        line = f"{len(set(voices.speakers.values()))}, since {voices.parts[-1]} goes with the voice"
        if not (settings and every_class_splits(named)):
            lines.append(f"{line}; the run keeps them apart as far as it can")
            continue
        lines.append(line)
        rows = named
        section |= settings
        if "pattern" in settings:
            choices.settings["pattern"] = each(settings["pattern"])
            if folder.still_packed():  # a pattern would open the archives
                section["read_archives"] = False
        if heading := settings.get("speaker_column"):
            for roles in choices.columns.values():
                if heading in roles:
                    roles[heading] = "speaker"
            ignored = section.get("ignore_columns", [])
            section["ignore_columns"] = [other for other in ignored if other != heading]
    return rows, lines


def _plain(value: object) -> object:
    """Return a list of one pattern as that pattern, and any other value as it is."""
    if isinstance(value, list) and len(value) == 1 and "{" in value[0]:
        return value[0]
    return value


def _seconds(files: list[tuple[str, Packed | None]]) -> list[float]:
    """Estimate the length of each file, which has a path and perhaps a place in an archive."""
    paths = [path for path, _ in files]
    sizes = [os.path.getsize(path) if os.path.isfile(path) else 0 for path in paths]
    lengths_if_loose = estimate_seconds(paths, sizes)
    return [
        packed.seconds if packed else seconds
        for (_, packed), seconds in zip(files, lengths_if_loose, strict=True)
    ]


def _are_short(lengths: Sequence[float], least: float, share: float = SHORT_SHARE) -> bool:
    """Tell whether over `share` of the lengths could hold a word, but are under `least` seconds."""
    short = [seconds for seconds in lengths if SHORTEST_WORD <= seconds < least]
    return len(short) > share * len(lengths)


def _size(estimates: list[Estimate]) -> Size:
    return Size(
        recordings=len(estimates),
        clips=sum(clips for clips, _ in estimates),
        seconds=sum(seconds for _, seconds in estimates),
    )


def _check_rejects(rows: Sequence[tuple[str, str]], config: Config) -> None:
    """Stop if too many of the inputs are rejected. Each is a file, and why it is rejected or ""."""
    rejected = [(file, reason) for file, reason in rows if reason]
    if len(rejected) > config.max_rejected * len(rows):
        file, reason = rejected[0]
        problem = f"{len(rejected)} of {len(rows)} inputs cannot be used, such as {file} ({reason})"
        if len(rejected) == len(rows):
            raise SpeechmillError(problem)
        share = math.ceil(100 * len(rejected) / len(rows)) / 100
        raise ask(f"{problem}; mend them, or go on without them", {"max_rejected": share})
