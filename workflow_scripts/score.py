"""Scores one shard's enhanced utterances; or, given none, its noisy ones."""

from pathlib import Path

from speechmill.workflow.script import Output, Store, run

from speechmill.corpus.clips import Utterance
from speechmill.evaluation.quality import quality
from speechmill.files import read_rows, write_json
from speechmill.store.folders import read_wavs
from speechmill.store.waveforms import pair_key, read_waveform


def main(
    utterances: Path,
    store: Store,
    shard: str,
    enhanced: list[Path],
    scores: Output,
    pesq: bool = True,
) -> None:
    names = [row.clip for row in read_rows(utterances, Utterance) if row.shard == shard]
    noisy = ((name, read_waveform(store, pair_key(name, "noisy"))) for name in names)
    found = {
        name: quality(read_waveform(store, pair_key(name, "clean")), samples, pesq=pesq)
        for name, samples in (read_wavs(enhanced[0]) if enhanced else noisy)
    }
    write_json(scores, found)


if __name__ == "__main__":
    run(main)
