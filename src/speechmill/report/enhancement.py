"""What the report shows of the enhancement branch."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from speechmill.audio.resampling import resample
from speechmill.audio.samples import Samples, read_wav
from speechmill.config.sampling import PICTURE_RATE, SPEECH_RATE
from speechmill.evaluation.enhancers import compare_enhancers
from speechmill.evaluation.measures import MEASURES, Qualities
from speechmill.pairs.table import PairRow, PairTable
from speechmill.report import figures, media
from speechmill.spectrogram.draw import draw
from speechmill.spectrogram.picture import View, columns
from speechmill.store.waveforms import pair_key, read_waveform


def section(
    table: PairTable,
    *,
    means: Mapping[str, Any],
    metrics: Mapping[str, Any],
    scores: Mapping[str, Qualities],
    settings: Mapping[str, Any],
    stores: Sequence[Path],
    enhanced: Sequence[Path],
) -> dict[str, Any]:
    """Return the scores, the models side by side, and some examples.

    `means` and `scores` are by version, and `metrics` and `settings` by model. `stores` has a
    folder for each shard, and `enhanced` one for each shard of each model's version.
    """
    has_several = len(scores.keys() - {"noisy"}) > 1
    return {
        "means": means,
        "measures": MEASURES,
        "metrics": {name: next(iter(parts.values())) for name, parts in metrics.items()},
        "comparison": compare_enhancers(scores, settings, table) if has_several else [],
        "examples": _examples(table.rows, scores, stores, enhanced),
    }


def _examples(
    pairs: Sequence[PairRow],
    scores: Mapping[str, Qualities],
    stores: Sequence[Path],
    enhanced: Sequence[Path],
) -> list[dict[str, Any]]:
    """Return up to three scored utterances, with a picture and the sound of each version."""
    folders = {(folder.parent.name, folder.name): folder for folder in enhanced}
    rows = [row for row in pairs if row.clip in scores.get("noisy", {})]
    if not rows:
        return []
    # From hard to easy by the noisy score, so that the choice cannot flatter the model.
    rows.sort(key=lambda row: scores["noisy"][row.clip]["pesq"] or 0)
    positions = {len(rows) * tenths // 10 for tenths in (1, 5, 9)}
    chosen = []
    for at in sorted(positions):
        clip = rows[at].clip
        shard = rows[at].shard
        versions = {}
        for version in [*scores, "clean"]:
            if (version, shard) in folders:
                samples = read_wav(folders[version, shard] / f"{clip}.wav")
            else:
                samples = read_waveform(stores[int(shard)], pair_key(clip, version))
            versions[version] = _shown(samples, scores.get(version, {}).get(clip))
        chosen.append({"clip": clip, "versions": versions})
    return chosen


def _shown(samples: Samples, scores: object) -> dict[str, object]:
    """Return the picture, the sound and the scores of one version of an utterance."""
    samples = samples[: media.LONGEST_SECONDS * SPEECH_RATE]
    view = View(alpha=1.0, offset=0, width=max(1, columns(len(samples) / SPEECH_RATE)))
    [pixels] = draw(resample(samples, SPEECH_RATE, PICTURE_RATE), [view])
    return {
        "image": media.image(figures.spectrogram(pixels, top_khz=8)),
        "sound": media.sound(samples, SPEECH_RATE),
        "scores": scores,
    }
