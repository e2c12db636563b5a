"""What the report shows of the enhancement branch."""

from typing import Any

from speechmill.audio.decode import resample
from speechmill.audio.samples import Samples, read_wav
from speechmill.evaluation.averages import MEASURES, read_scores
from speechmill.files import read_csv, read_json
from speechmill.layout import Layout
from speechmill.report import figures, media
from speechmill.sampling import PICTURE_RATE, SPEECH_RATE
from speechmill.spectrogram.draw import draw
from speechmill.spectrogram.picture import View, columns
from speechmill.store.waveforms import pair_key, read_waveform


def enhancement_section(layout: Layout, shards: int, versions: list[str]) -> dict[str, Any]:
    means = {v: read_json(layout.quality(v)) for v in versions if layout.quality(v).exists()}
    section = {"summary": read_json(layout.pairs_summary), "means": means, "measures": MEASURES}
    if "noisy" not in means:
        return section
    scores = {version: read_scores(layout, version, shards) for version in means}
    rows = read_csv(layout.pair_split(means["noisy"]["split"]))
    rows.sort(key=lambda row: scores["noisy"][row["clip"]]["pesq"] or 0)
    examples = []
    # From hard to easy by the noisy score, so that the choice cannot flatter the model.
    for at in dict.fromkeys(len(rows) * tenths // 10 for tenths in (1, 5, 9) if rows):
        clip, shard = rows[at]["clip"], rows[at]["shard"]
        heard = {
            version: read_wav(layout.enhanced(shard) / f"{clip}.wav")
            if version == "enhanced"
            else read_waveform(layout.store("pairs", shard), pair_key(clip, version))
            for version in [*means, "clean"]
        }
        shown = {v: _shown(samples, scores.get(v, {}).get(clip)) for v, samples in heard.items()}
        examples.append({"clip": clip, "versions": shown})
    return section | {"examples": examples}


def _shown(samples: Samples, scores: object) -> dict[str, object]:
    samples = samples[: media.LONGEST_SECONDS * SPEECH_RATE]
    view = View(1.0, 0, max(1, columns(len(samples) / SPEECH_RATE)))
    [pixels] = draw(resample(samples, SPEECH_RATE, PICTURE_RATE), [view])
    return {
        "image": media.image(figures.spectrogram(pixels, top_khz=8)),
        "sound": media.sound(samples, SPEECH_RATE),
        "scores": scores,
    }
