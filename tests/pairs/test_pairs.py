"""Enhancement inputs: pairing, speakers, alignment and noises."""

import numpy as np
import pytest
from helpers import ffmpeg, needs, rows, save, speech, write

from speechmill.audio.align import in_step
from speechmill.audio.mix import Noise
from speechmill.config.loading import load_config
from speechmill.corpus.clips import Utterance
from speechmill.pairs.reading import read_pairs
from speechmill.pairs.table import PairTable
from speechmill.prepare.own_columns import own_columns_of
from speechmill.runtime.errors import Question, UnusableAudio
from speechmill.store.waveforms import pair_key, read_waveform

CLEAN = speech(0, 3)
HISS = np.random.default_rng(0).normal(0, 1500, len(CLEAN))
NOISY = (CLEAN + HISS).astype(np.int16)


def pairs_in(folder, files, **settings):
    write(folder, files if isinstance(files, dict) else dict.fromkeys(files, ""))
    paths = {key: str(folder / name) for key, name in settings.items()}
    return read_pairs(load_config({"enhancement": paths}).enhancement).pairs


@pytest.mark.parametrize(
    "text",
    [
        'n/a.wav "c/a b.wav" 2.5\n',
        "Pairs\nnoisy;clean\n;\nn\\a.wav; c\\a b.wav;2,5\r\n",
        "n/a.wav\tc/a b.wav",
        "clean_path,noisy_path\nc/a b.wav,n/a.wav",
    ],
)
def test_lists_of_pairs(tmp_path, text):
    [pair] = pairs_in(tmp_path, {"list.txt": text}, pairs="list.txt")
    assert (pair.noisy, pair.clean) == ("n/a.wav", "c/a b.wav")


@pytest.mark.parametrize(
    "line",
    [
        "noisy/{who}/{n}.wav clean/{who}/{n}.wav",
        "clean/{who}/{n}.wav noisy/{who}/{n}.wav",
        "/data/{side}/x/{who}/day/{n}.wav /data/{side}/y/{who}/day/{n}.wav",
        "noisy_{side}set/{who}_{n}.wav clean_{side}set/{who}_{n}.wav",
        "{who}/noisy/{n}.wav {who}/clean/{n}.wav",
        "all/{who}/{n}_noisy.wav all/{who}/{n}_clean.wav",
    ],
)
def test_a_list_has_the_speakers_that_its_folders_would(tmp_path, line):
    lists = {
        side: "\n".join(line.format(who=who, n=n, side=side) for n, who in enumerate(names, first))
        for side, names, first in (("train", ["p1", "p2", "p3"], 0), ("test", ["p1", "p1"], 5))
    }
    pairs = pairs_in(tmp_path, lists, pairs="train", test_pairs="test")
    assert sorted((pair.split, pair.speaker) for pair in pairs) == [
        *[("test", "p1")] * 2,
        *(("train", who) for who in ("p1", "p2", "p3")),
    ]
    assert not any("noisy" in pair.clean for pair in pairs)


@pytest.mark.parametrize(
    ("clean", "noisy", "speaker"),
    [
        ("clean_fileid_{}.wav", "book_0_reader_07_snr10_fileid_{}.wav", "reader_07"),
        ("clean_fileid_{}.wav", "fan_snr3_tl-20_fileid_{}.wav", ""),
        ("clnsp{}.wav", "noisy{0}_SNRdb_0.0_clnsp{0}.wav", ""),
        ("ann_{}_clean.flac", "ann_{}_noisy.wav", "ann"),
        ("sp/a{}.wav", "sp/a{}_babble_sn5.wav", "sp"),
    ],
)
def test_files_pair_by_what_their_names_share(tmp_path, clean, noisy, speaker):
    wanted = {(clean.format(n), noisy.format(n), speaker) for n in (1, 2, 11)}
    files = [f"{side}/{pair[at]}" for pair in wanted for at, side in enumerate(("clean", "noisy"))]
    pairs = pairs_in(tmp_path, files, clean="clean", noisy="noisy")
    assert {(pair.clean, pair.noisy, pair.speaker) for pair in pairs} == wanted


@pytest.mark.parametrize(
    "sets",
    [
        {
            "{}_trainset_28spk_wav": "train",
            "{}_trainset_56spk_wav": "train",
            "{}_testset_wav": "test",
        },
        {"train/{}": "train", "valid/{}": "val", "test/{}": "test"},
        {"{}/train": "train", "{}/dev": "val", "{}/test": "test"},
    ],
)
def test_every_set_under_the_root_is_read_as_its_split(tmp_path, sets):
    files = [
        f"{s.format(side)}/p{n}_1.wav" for n, s in enumerate(sets) for side in ("clean", "noisy")
    ]
    pairs = pairs_in(tmp_path, files, root=".")
    assert [(p.speaker, p.split) for p in pairs] == [
        (f"p{n}", side) for n, side in enumerate(sets.values())
    ]


def test_a_set_that_fits_no_split_is_asked_about(tmp_path):
    files = [f"{side}_{name}/a.wav" for side in ("clean", "noisy") for name in ("train", "blind")]
    with pytest.raises(Question, match=r"blind.*enhancement\.splits"):
        pairs_in(tmp_path, files, root=".")


@pytest.mark.parametrize("delay", [0, 5, 800, -800, 7000])
@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("trimmed", [True, False])
def test_a_pair_out_of_step_is_aligned(delay, sign, trimmed):
    moved = np.r_[np.zeros(max(0, delay), np.int16), sign * NOISY[max(0, -delay) :]]
    noisy, clean = in_step(
        np.pad(moved, (0, 900))[: len(CLEAN)] if trimmed else moved, CLEAN, padded=(False, False)
    )
    assert len(noisy) == len(clean) >= len(CLEAN) - abs(delay)
    assert np.std((noisy - clean.astype(float))[:-900]) == pytest.approx(1500, rel=0.02)


def test_unrelated_files_are_no_pair():
    with pytest.raises(UnusableAudio, match="mismatched"):
        in_step(speech(5, 3, pitch=190), CLEAN, padded=(False, False))


@pytest.mark.parametrize("silence", [(0, 90_000), (90_000, 0), (50_000, 50_000)])
def test_every_stretch_of_a_noise_can_be_heard_and_the_test_set_has_its_own(silence):
    parts = [
        np.zeros(silence[0]),
        HISS[:8192],
        np.zeros(99_000),
        HISS[:1024] * 9,
        np.zeros(silence[1]),
    ]
    noise = Noise(np.concatenate(parts).astype(np.int16))
    for place in np.arange(0, 1, 0.05):
        train, test = (noise.stretch(200_000, place, test=test) for test in (False, True))
        assert train[:2048].any() and np.abs(train).max() < 9000 < np.abs(test).max()


@needs("ffmpeg")
def test_odd_pairs_and_bad_noises_do_not_stop_the_run(project):
    folder = project.folder
    for number in range(8):
        save(folder / f"clean/s{number % 4}_{number}.wav", speech(number, 3))
        save(
            folder / f"noise/{number}.wav",
            np.r_[HISS[:9000], np.zeros(90_000)] * (number % 2),
        )
    (folder / "noise/broken.mp3").write_text("x" * 500)
    for name, noisy in {"late": np.r_[np.zeros(800), NOISY[:-800]], "zeros": NOISY * 0}.items():
        save(folder / f"test/noisy/{name}.wav", noisy)
    ffmpeg("-i", save(folder / "in.wav", NOISY), folder / "test/noisy/padded.m4a")
    for name in ("late", "zeros", "padded"):
        save(folder / f"test/clean/{name}.wav", CLEAN)
    sides = {"test_clean": "test/clean", "test_noisy": "test/noisy"}
    project.configure(
        enhancement={"clean": "clean", "noise": "noise", "separate": "recordings", **sides},
        shards=2,
    )
    assert "noises     5 rejected" in project.run("prepare")
    assert {(row["file"], row["branch"]) for row in rows(project.output / "rejected.csv")} == {
        ("zeros.wav", "enhancement"),
        *((name, "noise") for name in ("0.wav", "2.wav", "4.wav", "6.wav", "broken.mp3")),
    }
    tests = rows(project.output / "enhancement/splits/test.csv")
    assert [row["clip"] for row in tests] == ["late", "padded"]
    for row in tests:
        store = project.output / "lmdb/pairs" / row["shard"]
        noisy, clean = (read_waveform(store, pair_key(row["clip"], s)) for s in ("noisy", "clean"))
        assert np.std(noisy - clean.astype(float)) < 1800


def test_a_lists_own_columns_are_read(tmp_path):
    text = "target,input,speaker,split\na.wav,b.wav,ann,train\n# later\nc.wav,d.wav,Dev,test"
    pairs = pairs_in(tmp_path, {"list.csv": text}, pairs="list.csv")
    assert [(p.clean, p.speaker, p.split) for p in pairs] == [
        ("a.wav", "ann", "train"),
        ("c.wav", "Dev", "test"),
    ]


@pytest.mark.parametrize(
    ("train", "test"),
    [
        ("VCTK/{}/1.wav", "{}/2.wav"),
        ("{}_1.wav", "snr5/{}_2.wav"),
        ("speaker_{}_1.wav", "Speaker_{}_2.wav"),
    ],
)
def test_a_test_speaker_is_matched_with_the_same_training_speaker(tmp_path, train, test):
    files = [
        f"a/{train.format('p1')}",
        f"a/{train.format('p2')}",
        f"b/{test.format('P1')}",
        "n/x.wav",
    ]
    pairs = pairs_in(tmp_path, files, clean="a", test_clean="b", noise="n")
    [held_out] = [pair.speaker for pair in pairs if pair.split == "test"]
    assert sorted(pair.speaker == held_out for pair in pairs) == [False, True, True]


@pytest.mark.parametrize(
    ("clean", "noisy"), [("{n}.wav", "{side}/{n}.wav"), ("{side}_{n}.wav",) * 2]
)
def test_a_split_may_show_on_either_side_or_in_the_names(tmp_path, clean, noisy):
    patterns = (f"clean/{clean}", f"noisy/{noisy}")
    files = [p.format(n=n, side=side) for n, side in enumerate(("train", "test")) for p in patterns]
    assert {pair.split for pair in pairs_in(tmp_path, files, clean="clean", noisy="noisy")} == {
        "train",
        "test",
    }


def test_columns_of_a_list_or_a_pattern_reach_the_table(tmp_path):
    text = "noisy,clean,Speaker,SNR,place,rir\nb.wav,a.wav,ann,5,bus,r.wav\nd.wav,c.wav,bob,,car,"
    listed = pairs_in(tmp_path, {"list.csv": text}, pairs="list.csv")
    write(tmp_path / "c", {"clean/ann_x.wav": "", "bus_5dB/ann_x.wav": ""})
    pattern = {
        "clean": "clean/{speaker}_{name}.wav",
        "noisy": "{place}_{snr}dB/{speaker}_{name}.wav",
    }
    section = load_config({"enhancement": {"root": str(tmp_path / "c"), "pattern": pattern}})
    for pairs, wanted in [
        (listed, {"snr": ["5", "9.9"], "place": ["bus", "car"], "rir": ["r.wav", ""]}),
        (read_pairs(section.enhancement).pairs, {"snr": ["5"], "place": ["bus"]}),
    ]:
        measured = [Utterance(pair.name, "", snr="9.9") for pair in pairs]
        PairTable.of(measured, own_columns_of(pairs)).write(tmp_path / "pairs.csv")
        table = PairTable.read(tmp_path / "pairs.csv")
        assert table.conditions([pair.name for pair in pairs]).items() >= wanted.items()
        assert table.columns.names == ["place"]
