"""Scores one shard's enhanced utterances; or, given none, its noisy ones."""

from pathlib import Path

from speechmill.workflow.script import Output, Store, run

from speechmill.corpus.clips import Utterance
from speechmill.evaluation.quality import quality
from speechmill.runtime.files import read_rows, write_json
from speechmill.store.folders import WavFolder
from speechmill.store.waveforms import pair_key, read_waveform


def main(
    utterances: Path,
    store: Store,
    shard: str,
    enhanced: list[Path],
    scores: Output,
    pesq: bool = True,
    mos: bool = True,
) -> None:
    """Write each utterance's speech quality to `scores`.

    `enhanced` has the shard's folder of enhanced WAVs, or is empty to score the noisy ones.
    """
    names = [row.clip for row in read_rows(utterances, Utterance) if row.shard == shard]
    wavs = WavFolder(enhanced[0]) if enhanced else None
    if wavs:
        names = wavs.clips
    qualities = {}
    for name in names:
        clean = read_waveform(store, pair_key(name, "clean"))
        other = wavs.read(name) if wavs else read_waveform(store, pair_key(name, "noisy"))
        qualities[name] = quality(clean, other, pesq=pesq, mos=mos)
    write_json(scores, qualities)


if __name__ == "__main__":
    run(main)
