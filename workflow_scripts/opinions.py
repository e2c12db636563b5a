"""Has Whisper name the language of a shard's clips."""

from pathlib import Path

from speechmill.workflow.script import Output, Store, run

import torch

from speechmill.config.settings import ComputeSettings
from speechmill.corpus.clips import Clip
from speechmill.evaluation.opinions import Opinion
from speechmill.inference.classifier import Classifier
from speechmill.networks.file import load_model
from speechmill.runtime.files import read_rows, write_rows
from speechmill.runtime.progress import report_share
from speechmill.store.waveforms import read_waveform


def main(
    model: Path,
    waveforms: Store,
    decoded: Path,
    table: Output,
    compute: ComputeSettings = ComputeSettings(),
    threads: int = 1,
) -> None:
    """Write a row to `table` for each `decoded` clip whose language the `model` is sure of."""
    if not model.stat().st_size:  # this Whisper cannot name languages
        write_rows(table, Opinion, [])
        return
    torch.set_num_threads(threads)
    whisper = Classifier(load_model(model), compute)
    clips = [row.clip for row in read_rows(decoded, Clip) if row.sound_hash]
    opinions = []
    verdicts = whisper.predict_each(read_waveform(waveforms, clip) for clip in clips)
    for done, (clip, verdict) in enumerate(zip(clips, verdicts, strict=True)):
        report_share(done / len(clips))
        if verdict.confidence >= whisper.threshold:
            language = whisper.labels[verdict.probabilities.argmax()]
            opinions.append(Opinion(clip, language, round(verdict.confidence, 3)))
    write_rows(table, Opinion, opinions)


if __name__ == "__main__":
    run(main)
