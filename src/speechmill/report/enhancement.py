"""What the report shows of the enhancement branch."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from speechmill.audio.resampling import resample
from speechmill.audio.samples import Samples, read_wav
from speechmill.config.sampling import PICTURE_RATE, SPEECH_RATE
from speechmill.corpus.clips import Utterance
from speechmill.evaluation.measures import Quality
from speechmill.report import figures, media
from speechmill.spectrogram.draw import draw
from speechmill.spectrogram.picture import View, columns
from speechmill.store.waveforms import pair_key, read_waveform


def examples(
    utterances: Sequence[Utterance],
    scores: Mapping[str, Mapping[str, Quality]],
    stores: Sequence[Path],
    enhanced: Sequence[Path],
) -> list[dict[str, Any]]:
    """Three scored utterances. `scores` is by version, noisy or enhanced, and then by name."""
    rows = [row for row in utterances if row.clip in scores.get("noisy", {})]
    rows.sort(key=lambda row: scores["noisy"][row.clip]["pesq"] or 0)
    chosen = []
    # From hard to easy by the noisy score, so that the choice cannot flatter the model.
    for at in dict.fromkeys(len(rows) * tenths // 10 for tenths in (1, 5, 9) if rows):
        clip, shard = rows[at].clip, int(rows[at].shard)
        sounds = {
            version: read_wav(enhanced[shard] / f"{clip}.wav")
            if version == "enhanced"
            else read_waveform(stores[shard], pair_key(clip, version))
            for version in [*scores, "clean"]
        }
        shown = {v: _shown(samples, scores.get(v, {}).get(clip)) for v, samples in sounds.items()}
        chosen.append({"clip": clip, "versions": shown})
    return chosen


def _shown(samples: Samples, scores: object) -> dict[str, object]:
    samples = samples[: media.LONGEST_SECONDS * SPEECH_RATE]
    view = View(1.0, 0, max(1, columns(len(samples) / SPEECH_RATE)))
    [pixels] = draw(resample(samples, SPEECH_RATE, PICTURE_RATE), [view])
    return {
        "image": media.image(figures.spectrogram(pixels, top_khz=8)),
        "sound": media.sound(samples, SPEECH_RATE),
        "scores": scores,
    }
