"""The rows about reading archives, and about exporting audio."""

import shutil
import tarfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmarks.harness import Bench, Row
from speechmill.audio.decode import AudioFile
from speechmill.audio.samples import write_wav

AUDIO_ONLY = {"train": [], "export": ["waveforms"]}
AN_ARCHIVE = 1000  # recordings


def _tar(path: Path, files: list[Path], mode: str = "w", **options: int) -> None:
    with tarfile.open(path, mode, **options) as tar:
        for file in files:
            tar.add(file, f"{file.parent.name}/{file.name}")


def _parquet(path: Path, files: list[Path]) -> None:
    import pyarrow as pa
    from pyarrow.parquet import write_table

    audio = [{"bytes": file.read_bytes(), "path": file.name} for file in files]
    table = pa.table({"audio": audio, "language": [file.parent.name for file in files]})
    write_table(table, path, row_group_size=100)


def _reading(ending: str, pack: Callable[[Path, list[Path]], None], bench: Bench) -> Row:
    loose = bench.corpus(bench.clips)
    files = sorted(loose.glob("*/*"))
    bench.clear("packed")
    (packed := bench.work / "packed").mkdir()
    count = max(1, round(len(files) / AN_ARCHIVE))
    for number in range(count):
        pack(packed / f"shard-{number:05d}.{ending}", files[number::count])
    peaks = {}

    def rate(corpus: Path) -> float:
        bench.clear("out")
        settings = AUDIO_ONLY | {"corpus": {"audio": str(corpus)}}
        seconds = bench.workflow("prepare", "out", bench.clips, **settings)
        peaks[corpus.name] = f"{bench.peak_memory('out')}, {bench.last_peak} MB in any process"
        return bench.clips / seconds

    return Row("clips/s", partial(rate, packed), {"loose": partial(rate, loose)}, peaks.__str__)


def _distinct_wavs(bench: Bench) -> Path:
    """Each a little quieter than the last copy of its source, or duplicates would be left out."""
    folder, count = bench.work / "distinct", len(bench.sources)
    for at, source in enumerate([] if folder.exists() else bench.sources):
        samples = AudioFile(source, rate=16_000).read(10)
        (own := folder / "ab"[at % 2]).mkdir(parents=True, exist_ok=True)
        for number in range(at, bench.clips, count):
            quieter = samples * 0.99 ** (number // count)
            write_wav(own / f"{number}.wav", [quieter.astype("int16")], 16_000)
    return folder


def _exporting(form: str, bench: Bench) -> Row:
    """From clips that are already decoded: ours in their stores, and the rival's as WAVs."""
    split = {"train_per_class": "all", "separate": "clips"}
    corpus = {"audio": str(wavs := _distinct_wavs(bench))}
    settings = {"corpus": corpus, "split": split, "train": [], "export": [form]}
    bench.workflow("prepare", "stored", 0, **settings)

    def ours() -> float:
        bench.clear("stored/export")
        seconds = bench.workflow("export", "stored", 0, **settings)
        shutil.rmtree(bench.work / "stored/export")
        return bench.clips / seconds

    def theirs() -> float:
        return bench.clips / bench.rival(form, wavs, module="benchmarks.format_rivals")

    return Row("clips/s", ours, {"its library": theirs})


def _shards(bench: Bench) -> Row:
    """From the recordings as they are to 16 kHz shards on the disk."""

    def ours() -> float:
        bench.clear("out")
        return bench.clips / bench.workflow("prepare", "out", bench.clips, **AUDIO_ONLY)

    def theirs(name: str) -> float:
        corpus = bench.corpus(bench.clips)
        return bench.clips / bench.rival(name, corpus, module="benchmarks.format_rivals")

    rivals = {name: partial(theirs, name) for name in ("lhotse", "datasets_map", "decoder_alone")}
    return Row("clips/s", ours, rivals, partial(bench.peak_memory, "out"))


ROWS = {
    "shards": _shards,
    "from_tar": partial(_reading, "tar", _tar),
    "from_tar_gz": partial(_reading, "tar.gz", partial(_tar, mode="w:gz", compresslevel=1)),
    "from_parquet": partial(_reading, "parquet", _parquet),
} | {f"to_{form}": partial(_exporting, form) for form in ("parquet", "webdataset", "lhotse")}
