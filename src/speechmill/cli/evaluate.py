"""`speechmill evaluate`: a model's scores on any corpus, as the workflow would give them."""

import json
import sys
from argparse import Namespace
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import yaml

from speechmill.audio.conditions import condition_names
from speechmill.cli.files import each_file, prepare_to_fork, processes_for
from speechmill.cli.pair_parts import find_pair_parts
from speechmill.config.loading import load_config
from speechmill.config.whole import Config
from speechmill.corpus.clips import Clip, Utterance
from speechmill.corpus.propose.parts import Section, find_parts
from speechmill.corpus.recording import Recording
from speechmill.evaluation.measures import Quality, summary_of
from speechmill.evaluation.metrics import scores_of
from speechmill.evaluation.probabilities import Probabilities
from speechmill.evaluation.stress import clips_to_stress, stressed
from speechmill.inference.denoiser import Denoiser
from speechmill.inference.listener import Listener, Verdict
from speechmill.inference.opening import identifies_languages, open_listener
from speechmill.pairs.decoding import PairDecoder
from speechmill.pairs.reading import read_pairs
from speechmill.pairs.shards import PairSource, deal_pairs
from speechmill.prepare.decoding import Decoder
from speechmill.prepare.own_columns import own_columns_of
from speechmill.prepare.screen import check_rejected_share, screen
from speechmill.prepare.shards import Source, deal_recordings
from speechmill.report.summary import (
    column_lines,
    never_recognised_lines,
    quality_lines,
    score_lines,
)
from speechmill.runtime.errors import Question, SpeechmillError, first_few, say
from speechmill.runtime.files import read_rows
from speechmill.runtime.machine import usable_cores
from speechmill.workflow.inputs import exclusions_of, manifest_of, noises_in

SHARDS = 4 * usable_cores()  # at least, so that every core has several
PROCESSES = processes_for(SHARDS)
Scores = dict[str, Any]


def main(options: Namespace) -> int:
    """Print a model's scores as JSON on standard output, and in words on standard error."""
    try:
        return _evaluate(options)
    except Question as question:
        advice = "A table can be given with --labels, and any setting in a config"
        raise Question(f"{question}. {advice}") from None


def _evaluate(options: Namespace) -> int:
    model, corpus = options.model, Path(options.corpus)
    prepare_to_fork(PROCESSES)
    for_languages = identifies_languages(model)
    config = load_config(_settings(corpus, options.labels, for_languages))
    if not (config.corpora if for_languages else config.has_pairs):
        section = "corpus" if for_languages else "enhancement"
        raise SpeechmillError(f"{corpus} has no `{section}`")
    lines: list[str] = []
    with TemporaryDirectory() as memory:
        if for_languages:
            listener = open_listener(model, config.compute, options.network)
            scores = {"test": _language_scores(listener, config, Path(memory))}
            for describe in (score_lines, never_recognised_lines, column_lines):
                lines += describe(scores["test"], "test")
        else:
            denoiser = Denoiser(model, config.compute)
            scores = _enhancement_scores(denoiser, config, Path(memory))
            for version, means in scores.items():
                lines += quality_lines(means, version)
    print(json.dumps(scores, indent=1))
    print("\n".join(lines), file=sys.stderr)
    return 0


def _settings(corpus: Path, labels: str | None, for_languages: bool) -> Any:
    """Return the settings in a config, or those that `init` would write for a folder."""
    section: Section = {}
    if corpus.is_dir():
        if labels:
            section = {"audio": str(corpus), "labels": labels}
        elif for_languages:
            find_parts(corpus, section)
        else:
            find_pair_parts([corpus], section, is_known=True)
        return {"corpus" if for_languages else "enhancement": section}
    try:
        settings = yaml.safe_load(corpus.read_bytes())
    except yaml.YAMLError:
        settings = None
    if labels or not isinstance(settings, dict):
        expected = "a folder" if labels else "a folder, or a config"
        raise SpeechmillError(f"{corpus} should be {expected}")
    settings = settings.get("speechmill", settings)
    return {key: value for key, value in settings.items() if key not in ("train", "models")}


def _language_scores(listener: Listener, config: Config, memory: Path) -> Scores:
    """Score a model that identifies languages. `memory` is a folder for what reading caches."""
    frontend = listener.frontend
    labels = listener.labels
    seconds = frontend.audio.clip_seconds
    manifest = manifest_of(config, memory, seconds, to_train=False)
    excluded = exclusions_of(config, manifest)
    rows = [row for row in manifest.recordings if not row.unused]
    held_out = _held_out_by_run(config, rows)
    if held_out:
        recordings = {clip.recording for clip in held_out.values()}
        rows = [row._replace(split="test") if row.name in recordings else row for row in rows]
    rows = _test_set(rows, manifest.notes)
    roots = {name: str(folder.root) for name, folder in manifest.roots.items()}
    shards = deal_recordings(rows, manifest.roots, seconds, memory / "hashes.json", _shard_count)
    batches = [shard.entries for shard in shards]

    reports, verdicts = _classify(listener, batches, roots)
    screened = screen(rows, reports, (), excluded)
    _account_for([clip for clip in screened if clip.split == "rejected"], len(rows), config)
    clips = sorted(clip for clip in screened if not clip.split)  # screening left these usable
    if held_out:
        clips = [held_out[clip.clip] for clip in clips if clip.clip in held_out]
    clip_verdicts = (verdicts[clip.clip] for clip in clips)
    result = Probabilities.of(clips, labels, clip_verdicts, listener.threshold)
    _check_labels(clips, labels, result)

    # Some clips are classified again under harder conditions. `chosen` has each one's index.
    chosen = {clips[at].clip: at for at in clips_to_stress(clips, labels)}
    longest = max((clips[at].seconds for at in chosen.values()), default=0)
    conditions = condition_names(longest)
    wanted = {clips[at].recording for at in chosen.values()}

    def stress_batch(sources: list[Source]) -> dict[int, list[Verdict]]:
        decoder = Decoder(sources, roots, frontend.audio, frontend.rate)
        return {
            chosen[name]: stressed(listener, samples, verdicts[name], conditions)
            for name, samples in decoder
            if name in chosen
        }

    batches = [[source for source in batch if source.name in wanted] for batch in batches]
    stressed_verdicts: dict[int, list[Verdict]] = {}
    for batch_verdicts in each_file(stress_batch, batches, PROCESSES, on_gpu=listener.on_gpu):
        stressed_verdicts |= batch_verdicts
    result = result.with_stressed(conditions, stressed_verdicts)
    return scores_of(result, own_columns_of(rows))


def _classify(
    listener: Listener, batches: list[list[Source]], roots: dict[str, str]
) -> tuple[list[list[Clip]], dict[str, Verdict]]:
    """Decode and classify recordings. Return each batch's decode report and each clip's verdict."""
    frontend = listener.frontend

    def classify_batch(sources: list[Source]) -> tuple[list[Clip], dict[str, Verdict]]:
        decoder = Decoder(sources, roots, frontend.audio, frontend.rate)
        predictions = {name: listener.predict(samples) for name, samples in decoder}
        return decoder.report, predictions

    reports = []
    verdicts: dict[str, Verdict] = {}
    on_gpu = listener.on_gpu
    for report, batch_verdicts in each_file(classify_batch, batches, PROCESSES, on_gpu=on_gpu):
        reports.append(report)
        verdicts |= batch_verdicts
    return reports, verdicts


def _check_labels(clips: list[Clip], labels: Sequence[str], result: Probabilities) -> None:
    """Warn of classes that the model does not have, and stop if no clip has a label at all."""
    unseen = {clip.label for clip, is_unseen in zip(clips, result.unseen, strict=True) if is_unseen}
    if unseen:
        say(
            f"the model has no class {first_few(sorted(unseen))}; if it has them under other names "
            f"({first_few(labels)}), give a config with classes.rename"
        )
    elif (result.truth < 0).all():
        raise SpeechmillError("no test clip has a label; give a table with --labels")


def _held_out_by_run(config: Config, rows: list[Recording]) -> dict[str, Clip]:
    """Return the test clips, by name, that the config's run drew from a corpus that has none."""
    has_test_set = any(row.split == "test" and row.label for row in rows)
    if config.split.test_per_class == 0 or has_test_set:
        return {}
    table = Path(config.output, "clips.csv")
    clips = read_rows(table, Clip) if table.exists() else []
    held_out = {clip.clip: clip for clip in clips if clip.split == "test"}
    if not held_out:
        raise SpeechmillError(
            f"split.test_per_class is set, but there are no test clips in {table}; run `prepare` "
            "first, or give the corpus's folder to score all of it"
        )
    return held_out


def _enhancement_scores(denoiser: Denoiser, config: Config, memory: Path) -> Scores:
    """Return the quality of the test pairs' speech, both `noisy` and `enhanced`."""
    from speechmill.evaluation.quality import quality  # it is slow to import

    found = read_pairs(config.enhancement, config.output, memory)
    wanted = [pair for pair in found.pairs if not pair.unused]
    pairs = _test_set(wanted, found.notes)
    noises = noises_in(config, memory)
    roots = found.roots | {"noise": config.enhancement.noise or ""}
    shards = deal_pairs(pairs, found, memory / "hashes.json", _shard_count)
    mixing = replace(config.mixing, channel=denoiser.channel)
    score = partial(quality, pesq=bool(find_spec("pesq")))

    def score_batch(
        sources: list[PairSource],
    ) -> tuple[list[Utterance], list[tuple[Quality, Quality]]]:
        """Return the decode report, and each pair's quality before and after enhancement."""
        decoder = PairDecoder(sources, noises, roots, mixing)
        qualities = []
        for _, noisy, clean in decoder:
            before = score(clean, noisy)
            enhanced = np.concatenate(list(denoiser.denoise(noisy)))
            qualities.append((before, score(clean, enhanced)))
        return decoder.report, qualities

    rejected = [
        Utterance(pair.name, pair.noisy or pair.clean, reason=pair.rejected)
        for pair in pairs
        if pair.rejected
    ]
    results: list[tuple[Quality, Quality]] = []
    batches = [shard.entries for shard in shards]
    for report, qualities in each_file(score_batch, batches, PROCESSES, on_gpu=denoiser.on_gpu):
        rejected += [row for row in report if row.reason]
        results += qualities
    _account_for(rejected, len(pairs), config)
    return {
        "noisy": summary_of([before for before, _ in results], "test"),
        "enhanced": summary_of([after for _, after in results], "test"),
    }


def _test_set(rows: list[Any], notes: list[str]) -> list[Any]:
    """Print the notes on the corpus, and return its test rows, or all rows if it has none.

    A rejected row with no name stands for a damaged archive or table row. It has no split, and is
    kept because it may have held test recordings.
    """
    for note in notes:
        say(note)
    if any(row.split == "test" for row in rows):
        return [row for row in rows if row.split == "test" or (row.rejected and not row.name)]
    say("the corpus has no test set, so all of it is scored; the model must not have trained on it")
    return rows


def _shard_count(suited: int) -> int:
    """Raise the number of shards that suits the corpus to at least `SHARDS`."""
    return max(suited, SHARDS)


def _account_for(rejected: Sequence[Any], tried: int, config: Config) -> None:
    """Print why each input was rejected, and stop if they are too many of those tried."""
    for row in rejected:
        say(f"{row.file}: {row.reason}")
    check_rejected_share(rejected, tried, limit=config.max_rejected, listed_in="the lines above")
