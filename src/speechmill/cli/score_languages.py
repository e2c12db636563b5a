"""Scores a language model on a corpus, for `speechmill evaluate`."""

from collections.abc import Sequence
from pathlib import Path

from speechmill.audio.conditions import condition_names
from speechmill.cli.files import each_file
from speechmill.cli.scoring import PROCESSES, Scores, account_for, rows_to_score, shard_count
from speechmill.config.whole import Config
from speechmill.corpus.clips import Clip
from speechmill.corpus.recording import Recording
from speechmill.evaluation.metrics import scores_of
from speechmill.evaluation.probabilities import Probabilities
from speechmill.evaluation.stress import clips_to_stress, stressed
from speechmill.inference.listener import Listener, Verdict
from speechmill.prepare.decoding import Decoder
from speechmill.prepare.own_columns import own_columns_of
from speechmill.prepare.screen import screen
from speechmill.prepare.shards import Source, deal_recordings
from speechmill.runtime.errors import SpeechmillError, first_few, say
from speechmill.runtime.files import read_rows
from speechmill.workflow.inputs import exclusions_of, manifest_of


def language_scores(listener: Listener, config: Config, memory: Path) -> Scores:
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
    rows = rows_to_score(rows, manifest.notes)
    roots = {name: str(folder.root) for name, folder in manifest.roots.items()}
    shards = deal_recordings(rows, manifest.roots, seconds, memory / "hashes.json", shard_count)
    batches = [shard.entries for shard in shards]

    reports, verdicts = _classify(listener, batches, roots)
    screened = screen(rows, reports, (), excluded)
    account_for([clip for clip in screened if clip.split == "rejected"], len(rows), config)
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
    for batch_verdicts in each_file(stress_batch, batches, PROCESSES, listener.relay):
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
    for report, batch_verdicts in each_file(classify_batch, batches, PROCESSES, listener.relay):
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
