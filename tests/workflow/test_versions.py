"""A stage whose output changes must raise its version, or users' old outputs would stay.

After raising it, record the new outputs by running this file with `UPDATE_FINGERPRINTS=1`.
"""

import gzip
import json
import os
import re
import shutil
import tarfile
import zlib

import lmdb
import numpy as np
import pytest
from helpers import BRIEF, LABELS, REPOSITORY, made_up_encoder, released_project, save, speech
from PIL import Image
from pyarrow import parquet

from speechmill.audio.samples import read_wav
from speechmill.config.models import NETWORKS
from speechmill.config.settings import AudioSettings
from speechmill.corpus.scan import scan
from speechmill.prepare.decoding import Decoder
from speechmill.prepare.shards import Source
from speechmill.store.datum import Datum, datum_pixels
from speechmill.training.tensors import load_tensors
from speechmill.workflow.encoders import encoder_key

RECORDED = REPOSITORY / "tests/fingerprints.json"
ENCODED = REPOSITORY / "tests/encoded"  # the demo's speech in each codec, and what it decodes to
EXACT, COMPUTED = 1e-5, 3e-3  # arithmetic in floats differs a little between processors
LOOSELY = 3e-2  # for small differences between such results
# For each stage: its outputs, the stages that it reads, and how closely it repeats.
STAGES = {
    "convert": ("wav/*/*.wav .state/decoded/wav/* .state/traits/wav/*", "", EXACT),
    "waveforms": ("lmdb/wave*/*/*.mdb .state/decoded/wave*/*", "", EXACT),
    "copies": (".state/copies.csv", "convert", EXACT),
    "screen": (".state/screened.csv", "copies", EXACT),
    "audit": ("audit.*", "split", EXACT),
    "split": (".state/split.csv splits/*", "screen", EXACT),
    "clip_table": ("clips.csv", "split", EXACT),
    "spectrograms": ("png/*/*/*.png", "convert", EXACT),
    "pack": ("lmdb/[pa][lu]*/*/*.mdb", "spectrograms", EXACT),
    "export_database": ("export/*/*.mdb export/*.txt", "pack split", EXACT),
    "export_audio": (
        "export/lhotse/*/* export/webdataset/*.tar export/parquet/*.parquet",
        "waveforms split",
        EXACT,
    ),
    "cnn": ("models/[ma]*/history.csv", "pack split", COMPUTED),
    "tdnn": ("models/tdnn/history.csv", "waveforms split", COMPUTED),
    "own": ("models/own/history.csv", "waveforms split", COMPUTED),
    "fetch_encoder": ("encoders/*.pt", "", EXACT),
    "embed": ("lmdb/embeddings-*/*/*.mdb", "fetch_encoder waveforms", COMPUTED),
    "fetch_language_token": ("encoders/languages/*", "", EXACT),
    "opinions": (".state/opinions/*/*", "fetch_language_token waveforms", COMPUTED),
    "review_clips": ("review.csv", "embed split opinions", COMPUTED),
    "whisper": ("models/whisper/history.csv models/tiny/history.csv", "embed split", COMPUTED),
    "score_start": ("models/carried/start.json", "tdnn", COMPUTED),
    "curves": ("models/tdnn/curves.png", "tdnn", COMPUTED),
    "predict_clips": (
        "predictions/[mtw]*/*.npz predictions/aug*/*.npz",
        "cnn tdnn whisper",
        COMPUTED,
    ),
    "ensemble": ("predictions/ensemble/*.npz", "predict_clips own", COMPUTED),
    "evaluate": ("models/tdnn/metrics.json", "predict_clips", COMPUTED),
    "compare": ("models/comparison.csv", "evaluate own", COMPUTED),
    "pairs": ("lmdb/pairs/*/*.mdb .state/decoded/pairs/*", "", EXACT),
    "noises": ("lmdb/noises/*/*.mdb .state/decoded/noises/*", "", EXACT),
    "screen_pairs": (".state/screened_pairs.csv", "pairs noises", EXACT),
    "segments": ("enhancement/segments.csv enhancement/splits/*", "screen_pairs", EXACT),
    "pair_table": ("enhancement/pairs.csv", "segments", EXACT),
    "export_pairs": ("export/pairs/lhotse/*/* export/pairs/web*/*.tar", "pair_table", EXACT),
    "phasen": ("models/phasen/history.csv", "segments", COMPUTED),
    "enhance_clips": ("enhancement/enhanced/*/*.wav", "phasen", COMPUTED),
    "score": (".state/score/noisy/*", "segments", COMPUTED),
    "average_quality": ("enhancement/noisy.json", "score", COMPUTED),
    "tabulate_quality": ("enhancement/scores.csv", "score enhance_clips", COMPUTED),
    "evaluate_enhancer": ("models/phasen/metrics.json", "score enhance_clips", LOOSELY),
    "compare_enhancers": ("enhancement/comparison.csv", "score enhance_clips", COMPUTED),
    "rejected": ("rejected.csv", "screen screen_pairs", EXACT),
    "write_report": (
        "report.html",
        "evaluate evaluate_enhancer ensemble audit average_quality rejected review_clips",
        COMPUTED,
    ),
}
NUMBER = re.compile(r"(?<![\w.])-?\d+\.?\d*(?:e-?\d+)?(?![\w.])")


def versions():
    text = "".join(path.read_text() for path in (REPOSITORY / "rules").glob("*.smk"))
    in_rules = re.findall(r'script\("(\w+)"(?:, gpus=1)?\),\s+version=(\d+)', text)
    return {n: int(v) for n, v in in_rules} | {n: kind.version for n, kind in NETWORKS.items()}


def parts_of(path):
    """A file's content, as texts that must be equal and arrays that must be close."""
    if path.suffix == ".wav":
        yield read_wav(path)
    elif path.name == "curves.png":  # its exact pixels vary with Matplotlib
        yield np.array(Image.open(path)).mean((0, 1))
    elif path.suffix == ".png":
        yield np.array(Image.open(path))
    elif path.suffix == ".tar":
        with tarfile.open(path) as tar:
            yield from (f"{entry.name} {entry.size}" for entry in tar)
    elif path.suffix == ".gz":
        yield gzip.decompress(path.read_bytes()).decode()
    elif path.suffix == ".parquet":
        yield str(parquet.read_table(path).drop_columns("audio").to_pylist())
    elif path.suffix == ".pt" and path.stat().st_size:
        yield from (weight.numpy() for weight in load_tensors(path)["weights"].values())
    elif "traits" in path.parts:  # a landmark's bit may turn on the last digit of a sum
        yield from (np.load(path)[name] for name in ("seconds", "timbres", "counts"))
    elif path.suffix == ".npz":
        yield from (str(v.tolist()) if v.dtype.kind == "U" else v for v in np.load(path).values())
    elif path.suffix == ".mdb":
        with lmdb.open(str(path.parent), readonly=True, lock=False) as env, env.begin() as records:
            for key, value in records.cursor():
                yield key.decode()
                if path.parent.parent.name.startswith("embeddings"):
                    yield np.frombuffer(value, "<f4")
                    continue
                if path.parent.parent.name.startswith(("waveform", "pairs", "noises")):
                    yield np.frombuffer(value, "<i2")
                    continue
                datum = Datum.FromString(value)
                yield datum_pixels(value) if datum.encoded else np.frombuffer(datum.data, "u1")
                datum.ClearField("data")
                yield datum.SerializeToString().hex()
    elif path.suffix == ".html":  # its wording and layout, without this machine's figures
        page = path.read_text().partition('<h2 id="resources"')[0]
        yield " ".join(sorted(set(re.findall("[A-Za-z]+", re.sub(r'data:[^"]*', "", page)))))
    else:
        yield NUMBER.sub("0", text := path.read_text())
        yield np.arcsinh([float(number) for number in NUMBER.findall(text)])


def fingerprint(output, patterns):
    paths = sorted(path for pattern in patterns.split() for path in output.glob(pattern))
    assert paths, patterns
    texts, arrays = [path.name for path in paths], [np.ones(1)]
    for part in (part for path in paths for part in parts_of(path)):
        texts.append(part if isinstance(part, str) else str(part.shape))
        arrays += [] if isinstance(part, str) else [part.ravel().astype(float)]
    values = np.concatenate(arrays)
    weights = np.random.RandomState(0).random_sample((3, len(values))) ** 8
    return [zlib.crc32("\n".join(texts).encode()), *(weights @ np.abs(values) / weights.sum(1))]


def write_fingerprints(path, found):
    lines = (f' "{name}": {json.dumps(values)}' for name, values in found.items())
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def upstream(stage):
    return {stage}.union(*map(upstream, STAGES[stage][1].split()))


def run_every_stage(project):
    folder = project.with_corpus().folder
    for number in range(12):  # at the picture's rate, so that hashes of the samples are exact
        seconds, pitch = 7 if number == 0 else 2, 120 * (number % 2 + 1)
        save(folder / f"audio/clip{number}.wav", speech(number, seconds, 44_100, pitch), 44_100)
    project.write_labels(project.labels() | {"missing.wav": LABELS[0]})
    for number, speaker in enumerate("aabbcc"):
        save(folder / f"clean/{speaker}_{number}.wav", speech(70 + number, 1.5))
    save(folder / "noise/hiss.wav", np.random.RandomState(0).normal(0, 2000, 32_000))
    made_up_encoder(folder / "encoder")
    (folder / "linear.py").write_text(
        "import torch\nmake = lambda classes: torch.nn.Linear(64_000, classes)"
    )
    old_tdnn = released_project("0.2.0", folder / "old").output / "models/tdnn/model.pt"
    opinions = f"results/.state/opinions/{encoder_key(str(folder / 'encoder'), folder)}/000.csv"
    phasen = {"preset": "small", **BRIEF}
    project.configure(
        shards=1,
        export=["caffe", "parquet", "webdataset", "lhotse"],
        train=["main", "augmented", "modern", "tdnn", "whisper", "own", "tiny"],
        models={
            "modern": {"network": "cnn", "preset": "modern", **BRIEF},
            "own": {"network": "linear:make", **BRIEF},
            "tdnn": {"width": 16, **BRIEF},
            "whisper": {"encoder": "encoder", **BRIEF},
            "tiny": {"encoder": "encoder", "tuned_layers": 1, **BRIEF},
            "carried": {"network": "tdnn", "start_from": str(old_tdnn), **BRIEF},
        },
        enhancement={"clean": "clean", "noise": "noise", "segment_seconds": 1, "model": phasen},
        compute={"device": "cpu", "precision": "float32"},
    ).run("all", "export", "review", "results/models/carried/start.json", opinions)


def test_no_stages_output_changes_without_its_version(project):
    run_every_stage(project)
    recorded, now = json.loads(RECORDED.read_text()), versions()
    assert now.keys() == STAGES.keys()
    found = {
        stage: [now[stage], *fingerprint(project.output, STAGES[stage][0])] for stage in STAGES
    }
    raised = {stage for stage in STAGES if recorded.get(stage, [0])[0] != now[stage]}
    changed = [
        stage
        for stage, (_, _, tolerance) in STAGES.items()
        if not upstream(stage) & raised
        and not (
            found[stage][1] == recorded[stage][1]
            and np.allclose(found[stage][2:], recorded[stage][2:], rtol=tolerance, atol=0)
        )
    ]
    assert changed == [], "raise the version of the first of these stages"
    if os.environ.get("UPDATE_FINGERPRINTS"):
        write_fingerprints(RECORDED, found)
    else:
        assert not raised, "record the new outputs, as this file's first lines say"


def decoded_sums(folder):
    """For each file and rate: the count of samples, and three sums of them with random signs."""
    shutil.copytree(ENCODED, folder, ignore=shutil.ignore_patterns("*.json"))
    for rate in (8000, 22_050, 48_000):
        voices = [speech(0, 1, rate), speech(1, 1, rate, pitch=200)]
        save(folder / f"mono{rate}.wav", voices[0], rate)
        save(folder / f"stereo{rate}.wav", np.stack(voices, 1), rate)
    files = sorted(folder.iterdir())
    hashes = scan(list(map(str, files)), folder / "hashes.json")
    sources = [Source(f.name, "", f.name, h.content) for f, h in zip(files, hashes, strict=True)]
    sums = {}
    for rate in (16_000, 44_100):
        for name, samples in Decoder(sources, {"": str(folder)}, AudioSettings(), rate):
            signs = np.random.RandomState(0).choice([-1, 1], (3, len(samples)))
            sums[f"{name} at {rate}"] = [len(samples), *(signs @ samples).tolist()]
    return sums


def test_ffmpeg_decodes_mixes_and_resamples_as_it_did(tmp_path):
    """If not, raise the versions of convert, waveforms and pairs, or say why not in the changelog.

    Processors round a few samples of a lossy codec differently. Another rounding rule or filter
    would move a sum by about a hundred.
    """
    found, path = decoded_sums(tmp_path / "files"), ENCODED / "sums.json"
    if os.environ.get("UPDATE_FINGERPRINTS"):
        write_fingerprints(path, found)
    recorded = json.loads(path.read_text())
    assert found.keys() == recorded.keys()
    for name, (count, *sums) in recorded.items():
        assert found[name] == [count, *(pytest.approx(own, abs=25) for own in sums)], name
