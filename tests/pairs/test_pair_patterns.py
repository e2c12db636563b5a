"""`enhancement.pattern`, published enhancement corpora, and telling such a corpus by its sound."""

from contextlib import chdir

import numpy as np
import pytest
from archives import tar_of, zip_of
from helpers import init, rows, spoken, write

from speechmill.audio.samples import wav_bytes
from speechmill.config.loading import load_config
from speechmill.config.settings import Mixing
from speechmill.pairs.decoding import PairDecoder
from speechmill.pairs.reading import read_pairs
from speechmill.pairs.shards import deal_pairs
from speechmill.runtime.errors import SpeechmillError

VOICES = ["f2", "m7", "m8", "paul"]


def hiss(seed, seconds=2.5):
    return np.random.default_rng(seed).normal(0, 600, round(seconds * 16_000)).astype(np.int16)


def clean(number):
    return spoken(VOICES[number % 4], number // 4, 2.5) // 2


def as_wav(samples):
    return wav_bytes(samples, 16_000)


def read(folder, files, **settings):
    write(folder, dict.fromkeys(files, ""))
    return read_pairs(load_config({"enhancement": {"root": str(folder)} | settings}).enhancement)


def matched(found):
    return {p.noisy: p.clean for p in found.pairs if not (p.unused or p.rejected)}


@pytest.mark.parametrize(
    ("pattern", "wanted"),
    [
        (
            {"clean": "clean/{name}.wav", "noisy": "{noise}_{snr}dB/{name}_{_}.wav"},
            {
                "train_5dB/a_train_sn5.wav": "clean/a.wav",
                "car_0dB/a_car_sn0.wav": "clean/a.wav",
                "car_0dB/a_b_car_sn0.wav": "clean/a_b.wav",
            },
        ),
        ({"clean": "{id}_ref", "noisy": "{id}_{kind}"}, {"1_wind.mp3": "1_ref.flac"}),
        ({"clean": "x/{name}", "noisy": "y/{name}"}, {"y/p/1.wav": "x/p/1.wav"}),
    ],
)
def test_the_sides_pair_by_the_wildcards_that_they_share(tmp_path, pattern, wanted):
    found = read(tmp_path, [*wanted, *wanted.values()], pattern=pattern)
    assert matched(found) == wanted and len(found.pairs) == len(wanted)


def test_every_file_is_paired_rejected_or_unused(tmp_path):
    pattern = {"clean": "{split}/x/{speaker}_{n}", "noisy": "{split}/y/{speaker}_{n}"}
    files = ["fit/x/ann_1.wav", "fit/y/ann_1.wav", "test/x/ann_1.wav", "fit/y/bo_2.wav", "z.wav"]
    found = read(tmp_path, files, pattern=pattern, splits={"fit": "train"})
    assert sorted((p.speaker, p.split, p.rejected[:18], p.unused) for p in found.pairs) == [
        ("", "", "", "it does not match enhancement.pattern"),
        ("ann", "test", "unpaired: no one n", ""),
        ("ann", "train", "", ""),
        ("bo", "train", "unpaired: no one c", ""),
    ]


@pytest.mark.parametrize(
    ("pattern", "message"),
    [
        ({"clean": "x/{name}", "noisy": "z/{name}"}, r"pattern\.noisy: .* none .* like x/1\.wav"),
        ({"clean": "x/{a}", "noisy": "y/{b}"}, "share no wildcard"),
        ({"clean": "x/{a}"}, "give noisy too"),
        ({"noisy": "y/{a}"}, "needs `clean`"),
    ],
)
def test_a_pattern_that_cannot_work_says_why(tmp_path, pattern, message):
    with pytest.raises(SpeechmillError, match=message):
        read(tmp_path, ["x/1.wav", "y/1.wav"], pattern=pattern)


DOWNLOADS = {  # a clean path, a noisy one, other versions, and each split's name
    "librimix": (
        "Libri2Mix/wav16k/min/{split}/s1/{who}-10-{n}_99-1-1.wav",
        "Libri2Mix/wav16k/min/{split}/mix_single/{who}-10-{n}_99-1-1.wav",
        [("s1", "s2"), ("s1", "mix_clean"), ("s1", "noise"), ("wav16k", "wav8k")],
        ["train-100", "dev", "test"],
    ),
    "wham": (
        "wav8k/max/{split}/s1/{who}a010{n}_0.97_209a010p_-0.97.wav",
        "wav8k/max/{split}/mix_single/{who}a010{n}_0.97_209a010p_-0.97.wav",
        [("s1", "mix_both")],
        ["tr", "cv", "tt"],
    ),
    "voicebank": (
        "clean_{split}_wav/{who}_00{n}.wav",
        "noisy_{split}_wav/{who}_00{n}.wav",
        [],
        ["trainset_28spk", "validset", "testset"],
    ),
}


@pytest.mark.parametrize("name", DOWNLOADS)
def test_a_download_gives_its_pairs_splits_and_speakers(tmp_path, name):
    clean_path, noisy_path, others, splits = DOWNLOADS[name]
    wanted = set()
    for at, side in enumerate(("train", "val", "test")):
        for n in range(2):
            said = {"split": splits[at], "who": f"1{at}{n}", "n": n}
            wanted.add((clean_path.format(**said), noisy_path.format(**said), said["who"], side))
    files = [file for pair in wanted for file in pair[:2]]
    write(tmp_path / "c", dict.fromkeys(files + [f.replace(*o) for f in files for o in others], ""))
    done, config = init(tmp_path)
    assert done.returncode == 0 and "pattern" in config["enhancement"], done.stderr
    with chdir(tmp_path):
        written = read_pairs(load_config(config).enhancement).pairs
    assert {(*p[:2], p.speaker, p.split) for p in written if not p.unused} == wanted
    plain = read(tmp_path / "c", []).pairs
    assert [(p.name, p.speaker, p.split) for p in plain] == [
        (p.name, p.speaker, p.split) for p in written
    ]


def test_whams_validation_set_trains_if_it_has_the_training_speakers(tmp_path):
    speakers = {"tr": "01a", "cv": "01a", "tt": "22g"}
    files = [
        f"{s}/{side}/{who}{s}.wav" for s, who in speakers.items() for side in ("s1", "mix_single")
    ]
    assert [pair.split for pair in read(tmp_path, files).pairs] == ["train", "train", "test"]


def test_noizeus_has_a_train_that_is_a_noise(tmp_path):
    wanted = {
        f"noisy/{noise}_5dB/sp01_{noise}_sn5.wav": "clean/sp01.wav" for noise in ("car", "train")
    }
    found = read(tmp_path, [*wanted, "clean/sp01.wav"])
    assert matched(found) == wanted and not any(pair.split for pair in found.pairs)


@pytest.mark.parametrize("ending", ["zip", "tar.gz"])
def test_pairs_are_decoded_from_their_archives(tmp_path, ending):
    pack = zip_of if ending == "zip" else lambda files: tar_of(files, "gz")
    cleans = {f"clean/p{n}_1.wav": as_wav(clean(n)) for n in range(4)}
    noisies = {f"noisy/p{n}_1.wav": as_wav(clean(n) + hiss(n)) for n in (3, 1, 2, 0)}
    root = write(
        tmp_path / "c", {f"clean.{ending}": pack(cleans), f"noisy.{ending}": pack(noisies)}
    )
    settings = load_config({"enhancement": {"root": str(root)}}).enhancement
    found = read_pairs(settings, memory=tmp_path / "memory")
    shards = deal_pairs(found.pairs, found, tmp_path / "hashes.json", lambda _: 2)
    decoded = [own for s in shards for own in PairDecoder(s.entries, [], found.roots, Mixing())]
    assert len(decoded) == 4
    for name, noisy, speech, _ in decoded:
        number = int(name[1])
        assert np.array_equal(speech, clean(number)) and np.array_equal(
            noisy - speech, hiss(number)
        )


@pytest.mark.parametrize(
    ("studio", "street", "given"),
    [
        ("c/z/p{who}_{n}.wav", "c/a/p{who}_{n}.wav", ["c"]),
        ("c/z/p{who}_{n}.wav", "c/a/p{who}_{n}.wav", ["c/a", "c/z"]),
        ("c/{split}/z/p{who}/{n}.wav", "c/{split}/a/p{who}/{n}.wav", ["c"]),
    ],
)
def test_folders_with_the_same_speech_are_pairs_whatever_they_are_called(
    tmp_path, studio, street, given
):
    for n in range(8):
        said = {"who": n % 4, "n": n, "split": "train" if n % 4 else "test"}
        write(tmp_path, {studio.format(**said): as_wav(clean(n))})
        write(tmp_path, {street.format(**said): as_wav(clean(n) + hiss(n))})
    done, config = init(tmp_path, *given)
    assert "8 pairs for enhancement" in done.stdout and "speakers: 4" in done.stdout, done
    with chdir(tmp_path):
        found = read_pairs(load_config(config).enhancement)
    assert all("/z/" in found.paths_of(pair)[0] for pair in found.pairs)
    assert sum(pair.split == "test" for pair in found.pairs) == 2 * ("split" in studio)


def test_folders_with_the_same_names_and_jingle_but_other_speech_are_classes(tmp_path):
    for n in range(16):
        write(
            tmp_path, {f"c/{'ab'[n % 2]}/{n // 2}.wav": as_wav(np.r_[clean(31)[:24_000], clean(n)])}
        )
    assert "corpus" in init(tmp_path)[1]


@pytest.mark.parametrize("given", [["c/speech", "c/noise"], ["c/street", "c/talks"], ["c"]])
def test_speech_and_noise_are_mixed(tmp_path, given):
    speech, noise = ("c/talks", "c/street") if "c/talks" in given else ("c/speech", "c/noise")
    write(tmp_path, {f"{speech}/p{n % 4}_{n}.wav": as_wav(clean(n)) for n in range(8)})
    write(tmp_path, {f"{noise}/{n}.wav": as_wav(hiss(n)) for n in range(3)})
    done, config = init(tmp_path, *given)
    assert done.returncode == 0, done.stderr
    assert (config["enhancement"]["clean"], config["enhancement"]["noise"]) == (speech, noise)


def test_a_run_reads_zips_by_a_pattern_and_counts_what_it_does_not_match(project):
    files = {f"x/p{n % 4}_{n}.wav": as_wav(clean(n)) for n in range(8)}
    files |= {f"y/p{n % 4}_{n}_car.wav": as_wav(clean(n) + hiss(n)) for n in range(8)}
    write(project.folder, {"c/all.zip": zip_of(files), "c/stray.wav": as_wav(hiss(0))})
    pattern = {"clean": "x/{speaker}_{n}", "noisy": "y/{speaker}_{n}_{noise}"}
    printed = project.configure(enhancement={"root": "c", "pattern": pattern}).run("prepare")
    assert "9 = 6 train + 2 val + 0 test + 1 unused + 0 rejected" in printed
    [unused] = rows(project.output / "enhancement/splits/unused.csv")
    assert (unused["file"], unused["reason"]) == (
        "stray.wav",
        "it does not match enhancement.pattern",
    )
