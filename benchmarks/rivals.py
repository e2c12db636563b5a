"""The rivals that are whole programs: `python -m benchmarks.rivals NAME OUTPUT ARGUMENTS`.

Each imports only what it uses, since its start-up is timed too.
"""

import os
import subprocess
import sys
from functools import partial
from multiprocessing import get_context
from pathlib import Path

LENGTH = 441_000


def _files(corpus: str) -> list[Path]:
    return sorted(Path(corpus).glob("*/*"))


def _views(count: int) -> list[tuple[float, int, int]]:
    from random import randrange, uniform

    return [(1, 0, 858), *((uniform(0.9, 1.1), randrange(90), 768) for _ in range(count))]


def _rows(alpha: float):
    from speechmill.spectrogram.picture import destinations

    return destinations(alpha)


def _grey(bins):
    import numpy as np

    return (20 * np.log10(np.maximum(abs(bins), 1e-5) / 1e-5)).clip(0, 255).astype(np.uint8)


def _as_published(source: Path, stem: Path, count: int):
    """A decoder process; then for every image a float64 STFT, a loop over bins, Pillow's default
    PNG, and that PNG read back for the database."""
    import numpy as np
    import soundfile
    from PIL import Image

    wav = f"{stem}.wav"
    if source.suffix == ".mp3":
        subprocess.run(["mpg123", "-q", "-r", "44100", "-w", wav, source], check=True)
    else:
        subprocess.run(["sox", "-V1", source, "-r", "44100", "-b", "16", wav], check=True)
    for number, (alpha, offset, width) in enumerate(_views(count)):
        samples = np.resize(
            soundfile.read(wav, dtype="int16", always_2d=True)[0][:, 0], LENGTH + 1024
        )
        frames = samples.astype(float)[np.add.outer(np.arange(1, 861) * 512, np.arange(1024))]
        spectrum = np.fft.rfft(frames * np.hanning(1024))
        moved = np.zeros((len(frames), 256), complex)
        for column, place in enumerate(_rows(alpha)):
            share = place - (below := min(254, int(place)))
            moved[:, below] += (1 - share) * spectrum[:, column]
            moved[:, below + 1] += share * spectrum[:, column]
        Image.fromarray(_grey(moved.T)[:, offset : offset + width]).save(
            png := f"{stem}.{number}.png"
        )
        yield Image.open(png).tobytes()


def _with_librosa(source: Path, stem: Path, count: int):
    """One float32 STFT, a sparse warp, the fastest PNG level, and LMDB filled from memory."""
    import librosa
    import numpy as np
    import soundfile
    from PIL import Image
    from scipy import sparse

    wave = librosa.load(source, sr=44_100)[0]
    soundfile.write(f"{stem}.wav", wave, 44_100, "PCM_16")
    wave = np.resize(wave, LENGTH) * 32768
    spectrum = librosa.stft(wave, n_fft=1024, hop_length=512, window=np.hanning(1024))
    spectrum = spectrum[:256, 2:].copy(order="C")
    for number, (alpha, offset, width) in enumerate(_views(count)):
        shares = (1 - abs(np.subtract.outer(np.arange(256), _rows(alpha)))).clip(0)
        grey = _grey(sparse.csr_array(shares.astype("f4")) @ spectrum[:, offset : offset + width])
        Image.fromarray(grey).save(f"{stem}.{number}.png", compress_level=1)
        yield grey.tobytes()


def _fill_database(images, output: Path, count: int, files: list[Path]) -> None:
    import lmdb

    with lmdb.open(str(output / files[0].stem), map_size=2**38, sync=False) as database:
        for file in files:
            with database.begin(write=True) as transaction:
                for number, pixels in enumerate(images(file, output / file.stem, count)):
                    transaction.put(f"{file.stem}.{number}".encode(), pixels)
        database.sync(True)


def _prepare(images, output: Path, corpus: str, cores: str, views: str) -> None:
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    shares = [_files(corpus)[start :: int(cores)] for start in range(int(cores))]
    with get_context("fork").Pool(int(cores)) as pool:
        pool.map(partial(_fill_database, images, output, int(views)), shares)


recipe, tuned = partial(_prepare, _as_published), partial(_prepare, _with_librosa)


def lhotse(output: Path, corpus: str, cores: str, views: str) -> None:
    import torch
    from lhotse import CutSet, LogSpectrogram, LogSpectrogramConfig, Recording

    torch.set_num_threads(1)
    cuts = CutSet.from_cuts(Recording.from_file(file).to_cut() for file in _files(corpus))
    shape = LogSpectrogramConfig(44_100, frame_length=1024 / 44_100, frame_shift=512 / 44_100)
    cuts = cuts if cuts[0].sampling_rate == 44_100 else cuts.resample(44_100)
    cuts.compute_and_store_features(LogSpectrogram(shape), output, int(cores), progress_bar=False)


def export(output: Path, results: str) -> None:
    import lmdb
    from PIL import Image

    from speechmill.store.datum import Datum

    for listing in Path(results).glob("export/*.txt"):
        pngs = Path(results, "png", listing.name.partition("_")[0])
        lines = listing.read_text().splitlines()
        with lmdb.open(str(output / listing.stem), map_size=2**38) as database:
            for start in range(0, len(lines), 1000):
                with database.begin(write=True) as transaction:
                    for number, line in enumerate(lines[start : start + 1000], start):
                        name, label = line.rsplit(" ", 1)
                        image = Image.open(pngs / name)
                        datum = Datum(channels=1, height=image.height, width=image.width)
                        datum.data, datum.label = image.tobytes(), int(label)
                        transaction.put(f"{number:08d}_{name}".encode(), datum.SerializeToString())


def identify(output: Path, model_file: str, corpus: str) -> None:
    import librosa
    import numpy as np
    import torch

    from speechmill.check.stock import as_stock
    from speechmill.networks.file import load_model

    model = load_model(Path(model_file))
    network, frontend = as_stock(model.network), model.frontend
    for file in _files(corpus):
        features = np.resize(librosa.load(file, sr=frontend.rate)[0], frontend.clip_samples) * 32768
        if frontend.shows == "plain":
            features = _grey(librosa.stft(features, n_fft=1024, hop_length=512)[:256, 2:860])
        with torch.no_grad():
            print(file, model.labels[network(torch.from_numpy(features)[None]).argmax()])


def faster_whisper(answers: Path, model_folder: str, languages: str, *files: str) -> None:
    """Its language detection in int8, a file to each core, among the corpus's languages."""
    from concurrent.futures import ThreadPoolExecutor

    from faster_whisper import WhisperModel

    from speechmill.audio.decode import AudioFile

    cores = os.process_cpu_count()
    model = WhisperModel(model_folder, "cpu", compute_type="int8", cpu_threads=1, num_workers=cores)

    def answer(file: str) -> str:
        samples = AudioFile(Path(file), rate=16_000).read(30)  # its own decoder fails with PyAV 19
        ranked = model.detect_language(samples.astype("float32") / 32768)[2]
        return next(code for code, _ in ranked if code in languages.split(","))

    with ThreadPoolExecutor(cores) as pool:
        answers.write_text(" ".join(pool.map(answer, files)))


def denoise(output: Path, model_file: str, corpus: str) -> None:
    import librosa
    import soundfile
    import torch

    from speechmill.check.stock import as_stock
    from speechmill.networks.file import load_model

    network = as_stock(load_model(Path(model_file)).network)
    for file in _files(corpus):
        with torch.no_grad():
            wave = network.enhance(torch.from_numpy(librosa.load(file, sr=16_000)[0])[None])
        soundfile.write(output / f"{file.stem}.wav", wave[0].numpy(), 16_000)


def scoring(output: Path, results: str) -> None:
    from speechmill.evaluation.quality import quality
    from speechmill.runtime.files import read_csv
    from speechmill.store.waveforms import pair_key, read_waveform

    for row in read_csv(Path(results, "enhancement/splits/test.csv")):
        store = Path(results, "lmdb/pairs", row["shard"])
        print(
            quality(*(read_waveform(store, pair_key(row["clip"], s)) for s in ("clean", "noisy")))
        )


if __name__ == "__main__":
    globals()[sys.argv[1]](Path(sys.argv[2]), *sys.argv[3:])
