"""Each library writing its own format: `python -m benchmarks.format_rivals NAME OUT CLIPS`.

`CLIPS` has a folder of clips for each class. Like speechmill, they wait for the disk.
"""

import os
import sys
from multiprocessing import get_context
from pathlib import Path

A_SHARD, RATE = 1000, 16_000


def parquet(output: Path, files: list[Path]) -> None:
    import datasets

    labels = datasets.ClassLabel(names=sorted({file.parent.name for file in files}))
    for at in range(0, len(files), A_SHARD):
        own = files[at : at + A_SHARD]
        audio = [{"bytes": file.read_bytes(), "path": file.name} for file in own]
        columns = {"audio": audio, "label": labels.str2int([file.parent.name for file in own])}
        data = datasets.Dataset.from_dict(columns).cast_column("audio", datasets.Audio())
        data.cast_column("label", labels).to_parquet(output / f"train-{at:05d}.parquet")


def webdataset(output: Path, files: list[Path]) -> None:
    from webdataset import ShardWriter

    with ShardWriter(f"{output}/train-%06d.tar", maxcount=A_SHARD, verbose=0) as sink:
        for file in files:
            about = {"language": file.parent.name}
            sink.write({"__key__": file.stem, "wav": file.read_bytes(), "cls": 0, "json": about})


def lhotse(output: Path, files: list[Path]) -> None:
    from lhotse import CutSet, Recording, SupervisionSegment

    cuts = [Recording.from_file(file).to_cut() for file in files]
    for cut, file in zip(cuts, files, strict=True):
        said = SupervisionSegment(cut.id, cut.id, 0, cut.duration, language=file.parent.name)
        cut.supervisions = [said]
    as_they_are = cuts[0].sampling_rate == RATE
    jobs = 1 if as_they_are and len(files) < 2 * A_SHARD else os.process_cpu_count()
    ready = CutSet(cuts) if as_they_are else CutSet(cuts).resample(RATE)
    size = min(A_SHARD, -(-len(files) // jobs))
    ready.to_shar(output, {"recording": "wav"}, shard_size=size, num_jobs=jobs)


def datasets_map(output: Path, files: list[Path]) -> None:
    """With soundfile and soxr, as the library decoded and resampled before its version 4."""
    import datasets
    import soundfile
    import soxr

    def decode(row: dict[str, str]) -> dict[str, bytes]:
        wave, rate = soundfile.read(row["path"], dtype="float32")
        wave = wave if rate == RATE else soxr.resample(wave, rate, RATE)
        return {"samples": (wave.clip(-1, 1) * 32767).astype("int16").tobytes()}

    columns = {"path": list(map(str, files)), "language": [file.parent.name for file in files]}
    cores, table = os.process_cpu_count(), str(output / "clips.arrow")
    datasets.Dataset.from_dict(columns).map(decode, num_proc=cores, cache_file_name=table)


def _decode(file: Path) -> None:
    import av

    with av.open(str(file)) as container:
        queue = av.AudioFifo()
        for frame in container.decode(audio=0):
            frame.pts = None
            queue.write(frame)
    resampler = av.AudioResampler("s16", "mono", RATE)
    resampler.resample(queue.read())
    resampler.resample(None)


def decoder_alone(output: Path, files: list[Path]) -> None:
    """FFmpeg's decoder and resampler, a file to each core. Nothing is measured or written."""
    with get_context("fork").Pool() as pool:
        pool.map(_decode, files)


if __name__ == "__main__":
    os.environ["OMP_NUM_THREADS"] = "1"
    globals()[sys.argv[1]](Path(sys.argv[2]), sorted(Path(sys.argv[3]).glob("*/*")))
    os.sync()
