"""Corpora as they are published, written by the formats' own libraries."""

import gzip
import json
import shutil
import tarfile
import zipfile

import datasets
import lhotse
import numpy as np
import openpyxl
import pytest
import webdataset
from archives import RATE, Decoded, parquet_of, sound, tar_of, wav, zip_of
from helpers import init, manifest, save, write

from speechmill.corpus import folder as folders
from speechmill.corpus.formats import sampled_release
from speechmill.corpus.formats.pipes import read_pipe
from speechmill.runtime.errors import Question, SpeechmillError

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
SPLITS = ["train"] * 8 + ["val"] * 2 + ["test"] * 2
FACTS = {f"c{n}": (["de", "Võro"][n % 2], f"s{n}", split) for n, split in enumerate(SPLITS)}


def of(split):
    """Each clip's name, label, speaker and audio file."""
    return [(c, a, b, wav(int(c[1:]))) for c, (a, b, own) in FACTS.items() if own == split]


def loose(root, split, folder="wav"):
    write(root, {f"{folder}/{name}.wav": data for name, _, _, data in of(split)})
    return [(name, label, who, root / f"{folder}/{name}.wav") for name, label, who, _ in of(split)]


def hub_parquet(root, split):
    names, labels, speakers, sounds = zip(*of(split), strict=True)
    audio = [{"bytes": b, "path": f"/cache/{n}.wav"} for n, b in zip(names, sounds, strict=True)]
    classes = datasets.ClassLabel(names=["Võro", "de"] if split == "test" else ["de", "Võro"])
    columns = {"audio": audio, "label": classes.str2int(labels), "speaker_id": speakers}
    data = datasets.Dataset.from_dict(columns).cast_column("label", classes)
    name = split.replace("val", "validation")
    data.cast_column("audio", datasets.Audio()).to_parquet(
        root / f"data/{name}-00000-of-00001.parquet", batch_size=3
    )


def audio_folder(ending, column):
    def make(root, split):
        rows = [
            {column: f"{name}.wav", "label": label, "speaker": who, "text": "a\nb"}
            for name, label, who, _ in loose(root, split, split)
        ]
        data = datasets.Dataset.from_list(rows)
        (data.to_json if ending == "jsonl" else data.to_parquet)(
            root / split / f"metadata.{ending}"
        )

    return make


def shards(ending, sample):
    def make(root, split):
        root.mkdir(exist_ok=True)
        with webdataset.ShardWriter(f"{root}/{split}-%06d.{ending}", maxcount=3, verbose=0) as sink:
            for name, label, who, data in of(split):
                sink.write({"__key__": name, "wav": data} | sample(label, who))

    return make


def lhotse_sets(root, split):
    rows = loose(root, split)
    recordings = lhotse.RecordingSet(lhotse.Recording.from_file(path) for *_, path in rows)
    segments = [
        lhotse.SupervisionSegment(name, name, 0, 0.6, language=label, speaker=who)
        for name, label, who, _ in rows
    ]
    return recordings.to_eager(), lhotse.SupervisionSet(segments)


def lhotse_cuts(root, split):
    return lhotse.CutSet.from_manifests(*lhotse_sets(root, split)).trim_to_supervisions()


def lhotse_manifests(root, split):
    for kind, own in zip(("recordings", "supervisions"), lhotse_sets(root, split), strict=True):
        own.to_file(root / f"mine_{kind}_{split}.jsonl.gz")


def shar(root, split):
    (root / split).mkdir(parents=True)
    cuts = lhotse_cuts(root.with_name("source"), split)
    cuts.to_shar(root / split, {"recording": "flac"}, shard_size=3)


def nemo(root, split, tarred=False):
    lines = [
        {"audio_filepath": f"{name}.wav" if tarred else str(path), "duration": 0.6, "text": "hi"}
        | {"source_lang" if tarred else "label": label, "speaker": who, "shard_id": len(name)}
        for name, label, who, path in loose(root.with_name("source") if tarred else root, split)
    ]
    name = f"{split}/tarred_audio_manifest.json" if tarred else f"{split}_manifest.json"
    write(root, {name: "".join(json.dumps(line) + "\n" for line in lines)})
    if tarred:
        write(root, {f"{split}/audio_0.tar": tar_of({f"{n}.wav": b for n, _, _, b in of(split)})})


def workbook(root, split):
    book = openpyxl.Workbook()
    book.active.append(["Notes about the corpus"])
    sheet = book.create_sheet("Clips")
    for row in [["My corpus"], [], ["File", "Language", "Speaker"]]:
        sheet.append(row)
    for name, label, who, _ in loose(root, split):
        sheet.append([f"{name}.wav", label, who])
    book.save(root / f"{split}.xlsx")


def spontaneous(root, split):
    for name, label, who, data in of(split):
        place = root / f"sps-corpus-1.0-2025-09-05-{label}"
        write(place, {f"audios/{name}.wav": data})
        table, side = place / f"ss-corpus-{label}.tsv", split.replace("val", "dev")
        header = "client_id\taudio_id\taudio_file\tprompt_id\ttranscription\tlanguage\tsplit\n"
        text = table.read_text() if table.exists() else header
        table.write_text(f'{text}{who}\t1\t{name}.wav\t4\t"Oh\tIts full name\t{side}\n')


def zips(root, split):
    for label in ("de", "Võro"):
        files = {f"{label}/{who}/{n}.wav": b for n, own, who, b in of(split) if own == label}
        write(root, {f"{split}/{label}.zip": zip_of(files)})


def saved_to_disk(root, split):
    """A `DatasetDict` keeps each split in a folder like this, and `map` leaves a cache in it."""
    names, labels, speakers, sounds = zip(*of(split), strict=True)
    audio = [{"bytes": b, "path": f"{n}.wav"} for n, b in zip(names, sounds, strict=True)]
    data = datasets.Dataset.from_dict({"audio": audio, "lang": labels, "speaker": speakers})
    data.save_to_disk(root / split, num_shards=2)
    shutil.copy(next((root / split).glob("*.arrow")), root / split / "cache-1f3a.arrow")


def speechbrain(root, split):
    entries = {
        name: {"wav": f"{{data_root}}/wav/{name}.wav", "length": 0.6, "lang": label, "spk_id": who}
        for name, label, who, _ in loose(root, split)
    }
    write(root, {f"{split}.json": json.dumps(entries, indent=2)})


def fairseq(root, split):
    names, labels, speakers, _ = zip(*loose(root, split), strict=True)
    lines = {
        "tsv": ["/on/another/machine/wav", *(f"{name}.wav\t26460" for name in names)],
        "lang": [f"{label} 1" for label in labels],
        "spk": speakers,
        "wrd": [""] * len(names),
    }
    write(root, {f"manifest/{split}.{end}": "\n".join(own) + "\n" for end, own in lines.items()})


def espnet(root, split):
    """Kaldi writes a WAV as it is, and kaldiio any other format after its length."""
    ark, lines = b"", {"wav.scp": "", "utt2lang": "", "utt2spk": ""}
    for name, label, who, data in of(split):
        ark += f"{name} ".encode()
        cells = f"dump/raw/{split}/data_wav.ark:{len(ark)}", label, who
        lines = {
            key: f"{lines[key]}{name} {cell}\n" for key, cell in zip(lines, cells, strict=True)
        }
        ark += data if label == "de" else b"AUDIO\x03" + len(data).to_bytes(3, "little") + data
    write(root / "raw" / split, lines | {"data_wav.ark": ark})


def common_voice_files(split, clips, table):
    """For each locale, its clips and its list, at paths that may hold the locale and the split."""
    for locale in ("de", "Võro"):
        own = [(name, who, data) for name, label, who, data in of(split) if label == locale]
        rows = "".join(f'{who}\t{name}.mp3\t"Hi," I said\t{locale}\n' for name, who, _ in own)
        place = {"locale": locale, "split": split.replace("val", "dev")}
        sounds = {clips.format(**place) + f"/{name}.wav": data for name, _, data in own}
        yield place, sounds, {table.format(**place): "client_id\tpath\tsentence\tlocale\n" + rows}


def common_voice_download(root, split):
    """One archive for each locale, which holds all its splits."""
    files = {"de": {}, "Võro": {}}
    for own in ("train", "val", "test"):
        for place, sounds, table in common_voice_files(
            own, "v21/{locale}/clips", "v21/{locale}/{split}.tsv"
        ):
            files[place["locale"]] |= sounds | table | {f"v21/{place['locale']}/reported.tsv": "x"}
    write(root, {f"v21-{locale}.tar.gz": tar_of(own, "gz") for locale, own in files.items()})


def common_voice_hub(root, split):
    for place, sounds, table in common_voice_files(
        split, "{locale}_{split}_0", "transcript/{locale}/{split}.tsv"
    ):
        archive = "audio/{locale}/{split}/{locale}_{split}_0.tar".format(**place)
        write(root, table | {archive: tar_of(sounds)})


def table_in_an_archive(root, split):
    rows = "".join(f"wavs/{name}.wav,{label},{who}\n" for name, label, who, _ in of(split))
    files = {f"wavs/{name}.wav": data for name, _, _, data in of(split)}
    write(
        root,
        {f"{split}.tar.zst": tar_of(files | {f"{split}.csv": "file,lang,spk\n" + rows}, "zst")},
    )


WRITERS = {
    "arrow": saved_to_disk,
    "speechbrain": speechbrain,
    "fairseq": fairseq,
    "kaldi ark": espnet,
    "common_voice packed": common_voice_download,
    "common_voice_hub": common_voice_hub,
    "table packed": table_in_an_archive,
    "parquet": hub_parquet,
    "audiofolder jsonl": audio_folder("jsonl", "file_name"),
    "audiofolder parquet": audio_folder("parquet", "speech_file_name"),
    "webdataset": shards("tar", lambda label, who: {"json": {"lang": label, "spk": {"id": who}}}),
    "webdataset gz": shards("tar.gz", lambda label, who: {"language": label, "speaker": who}),
    "lhotse manifests": lhotse_manifests,
    "lhotse cuts": lambda root, s: lhotse_cuts(root, s).to_file(root / f"cuts_{s}.jsonl"),
    "lhotse json": lambda root, s: lhotse_cuts(root, s).to_file(root / f"{s}.json.gz"),
    "lhotse shar": shar,
    "nemo": nemo,
    "nemo tarred": lambda root, split: nemo(root, split, tarred=True),
    "table xlsx": workbook,
    "common_voice spontaneous": spontaneous,
    "folders zip": zips,
}


@pytest.mark.parametrize("kind", WRITERS)
def test_init_recognises_it_and_its_labels_speakers_splits_and_samples_are_kept(tmp_path, kind):
    for split in ("train", "val", "test"):
        WRITERS[kind](tmp_path / "corpus", split)
    done, config = init(tmp_path, "corpus")
    assert done.returncode == 0, done.stderr
    assert f"12 recordings in 2 classes (layout: {kind.split()[0]})" in done.stdout
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path)
        found = Decoded(config["corpus"], tmp_path / "memory")
    assert found.facts() == FACTS and len(found.rows) == 12
    assert all(found.holds(name, sound(int(name[1:]))) for name in FACTS)


def test_fleurs_and_voxlingua_stay_in_their_archives(tmp_path):
    for at, split in enumerate(["train", "dev", "test"]):
        archive = tar_of({f"{split}/{at}.wav": wav(at)}, "gz")
        table = f'1\t{at}.wav\t"Hi\thi\th i\t160\tMALE\n'
        write(tmp_path / "fleurs/de_de", {f"audio/{split}.tar.gz": archive, f"{split}.tsv": table})
    found = Decoded(tmp_path / "fleurs", tmp_path / "memory")
    assert list(found.facts().values()) == [("de_de", "", s) for s in ("train", "val", "test")]
    assert found.clips["1"].file == "de_de/audio/dev.tar.gz/dev/1.wav" and found.holds(
        "1", sound(1)
    )

    a, b, c = (f"{letter * 11}__U__S1---0001.00-0009.00" for letter in "abc")
    archives = {
        "de.zip": zip_of({f"de/{a}.wav": wav(0)}),
        "et.zip": zip_of({f"{b}.wav": wav(1), "__MACOSX/._x.wav": ""}, zipfile.ZIP_STORED),
        "dev.zip": zip_of({f"de/{c}.wav": wav(2)}),
    }
    found = Decoded(write(tmp_path / "vox", archives), tmp_path / "memory")
    assert found.facts() == {a: ("de", a[:11], ""), b: ("et", b[:11], ""), c: ("de", c[:11], "val")}


@pytest.mark.parametrize(
    "names",
    [
        {"shard-000000.tar": "de/", "shard-000001.tar": "en/"},
        {"de-0001.tar": "", "en_1.tar.gz": "wav/"},
        {"de/part1.zip": "", "en/audio_0.tar": "./"},
        {"mine.zip": "My corpus/de/ My corpus/en/"},
    ],
)
def test_an_archive_stands_for_the_folder_that_it_would_be_unpacked_into(tmp_path, names):
    for name, inside in names.items():
        files = {f"{place}a.wav": "" for place in inside.replace("/ ", "/|").split("|")}
        write(tmp_path, {name: zip_of(files) if "zip" in name else tar_of(files)})
    assert [(row.label, row.speaker) for row in manifest(tmp_path)] == [("de", ""), ("en", "")]


def test_what_archives_leave_in_doubt_is_asked_about(tmp_path):
    both = zip_of({"de/1.wav": "", "en/2.wav": ""})
    root = write(tmp_path / "batches", {"spring.zip": both, "autumn.zip": both})
    with pytest.raises(Question, match=r"autumn, spring each hold a folder de.*corpus\.splits"):
        manifest(root)
    answered = manifest(root, splits={"spring": "train", "autumn": "test"})
    assert {row.label for row in answered} == {"de", "en"}
    root = write(tmp_path / "table", {"de.zip": zip_of({"1.wav": "", "speakers.csv": "1.wav,x"})})
    with pytest.raises(Question, match=r"de\.zip/speakers\.csv may hold"):
        manifest(root)
    audio = [{"bytes": b"x", "path": None}] * 2
    root = write(tmp_path / "p", {"train.parquet": parquet_of(audio=audio, tongue=["a", "b"])})
    with pytest.raises(Question, match=r"no label column among tongue.*corpus\.label_column"):
        manifest(root)
    assert [row.name for row in manifest(root, label_column="tongue")] == ["train_0", "train_1"]
    (root / "train.parquet").rename(root / "test.parquet")
    with pytest.raises(Question, match="is held out"):
        manifest(root, label_column="tongue")


def test_archives_beside_loose_recordings_change_nothing(tmp_path):
    files = {"de/a.wav": wav(0), "en/b.wav": wav(1)}
    root = write(tmp_path / "c", files | {"de.zip": zip_of(files), "backup.tar": tar_of(files)})
    found = Decoded(root, tmp_path / "memory")
    assert [row.file for row in found.rows] == list(files)
    assert [note.split()[0] for note in found.notes] == ["backup.tar"]


def with_rate(samples):
    return {"array": samples, "sampling_rate": RATE}


@pytest.mark.parametrize(
    "cell",
    [
        lambda samples: with_rate(samples / 32768),
        with_rate,
        lambda samples: with_rate(samples.tolist()),
        lambda samples: with_rate(samples.astype("int32") << 16),
        lambda samples: with_rate([samples.tolist()] * 2),
        lambda samples: with_rate(np.stack([samples / 32768] * 2, 1).tolist()),
        lambda samples: [with_rate(samples)],
        lambda samples: samples / 32768,
    ],
)
def test_parquet_may_hold_arrays_of_samples(tmp_path, cell):
    audio = [cell(sound(n)) for n in range(2)]
    write(tmp_path / "c", {"x.parquet": parquet_of(audio=audio, lang=["de", "en"], sr=[RATE] * 2)})
    assert Decoded(tmp_path / "c", tmp_path / "memory").holds("x_1", sound(1))


def test_each_recording_in_a_parquet_cell_is_read(tmp_path):
    audio = [[{"bytes": wav(n)} for n in numbers] for numbers in ([0, 1], [], [2, 3, 4])]
    write(tmp_path / "c", {"x.parquet": parquet_of(audio=audio, lang=["de", "de", "en"])})
    found = Decoded(tmp_path / "c", tmp_path / "memory")
    assert [clip.label for clip in found.clips.values()] == ["de"] * 2 + ["en"] * 3
    assert all(found.holds(name, sound(n)) for n, name in enumerate(found.clips))
    assert found.rejected == {"x.parquet/x_1": "empty: its row holds no audio"}


def test_nemos_later_spans_of_a_tarred_file_are_read_from_it(tmp_path):
    lines = [
        {"audio_filepath": name, "offset": start, "duration": 1, "label": "de", "shard_id": 0}
        for start, name in enumerate(["r.wav", "r-sub1.wav", "r-sub2.wav"])
    ]
    files = {
        "audio_0.tar": tar_of({"r.wav": wav(0, 3)}),
        "m.json": "\n".join(map(json.dumps, lines)),
    }
    found = Decoded(write(tmp_path / "c", files), tmp_path / "memory")
    assert len(found.rows) == 3 and found.holds("r_2000", sound(0, 3)[2 * RATE :])


@pytest.fixture
def call(tmp_path):
    """A recording with another sound on each channel."""
    both = np.stack([sound(1, 3), sound(2, 3)], 1)
    return save(tmp_path / "c/call.wav", both, RATE), both


def test_lhotse_offsets_and_channels(tmp_path, call):
    path, both = call
    recording = lhotse.Recording.from_file(path)

    def cut(name, channel):
        said = lhotse.SupervisionSegment(name, "call", 0.5, 1, channel, language="de")
        return lhotse.MonoCut(name, 1, 2, channel, [said], recording=recording)

    cuts = [cut("a", 0), cut("b", 1).pad(4), cut("c", 0).perturb_speed(1.1)]
    lhotse.CutSet([*cuts, cut("d", 0).mix(cut("e", 1))]).to_file(path.with_name("cuts.jsonl.gz"))
    found = Decoded(path.parent, tmp_path / "memory")
    span = slice(3 * RATE // 2, 5 * RATE // 2)
    assert list(found.clips) == ["a", "b"] and found.clips["a"].start == 1.5
    assert found.holds("a", both[span, 0]) and found.holds("b", both[span, 1])
    assert found.rejected == {
        "cuts.jsonl.gz, line 4": "mixed: the cut is made of several recordings"
    }
    assert [row.reason for row in found.rows if row.split == "unused"] == [
        "an augmented copy of a recording"
    ]


def test_nemo_offsets_and_channels_and_damaged_lines(tmp_path, call):
    path, both = call
    line = {"audio_filepath": "call.wav", "label": "de", "duration": 1}
    lines = [line | {"channel_selector": 0}, line | {"offset": 2, "channel_selector": 1}]
    text = "\n".join([*map(json.dumps, lines), '{"audio_fi', '{"label": "de"}'])
    write(path.parent, {"train.json.gz": gzip.compress(text.encode())})
    found = Decoded(path.parent, tmp_path / "memory")
    assert found.holds("call", both[:RATE, 0]) and found.holds("call_2000", both[2 * RATE :, 1])
    assert set(found.rejected) == {"train.json.gz, line 3", "train.json.gz, line 4"}


def test_kaldi_pipes_give_their_file_channel_and_span(tmp_path, call):
    path, both = call
    files = {
        "wav.scp": f"r sox {path} -t wav - remix 2 trim 1 |",
        "segments": "u r 1 2",
        "utt2lang": "u de",
    }
    assert Decoded(write(path.parent, files), tmp_path / "m").holds("u", both[2 * RATE :, 1])


@pytest.mark.parametrize(
    ("command", "wanted"),
    [
        ("/kaldi/sph2pipe_v2.5/sph2pipe -f wav -p -c 2 /d/a.sph |", ("/d/a.sph", 1, None)),
        (
            "sph2pipe -f wav -t 1.5:4 a.sph | sox -t wav - -r 8k -t wav - |",
            ("a.sph", None, (1.5, 4)),
        ),
        ("flac -c -d -s 'my file.flac' |", ("my file.flac", None, None)),
        ("flac -cds a.flac|", ("a.flac", None, None)),
        ("sox -V1 a.mp3 -r 16000 -c1 -b 16 -t wav - gain -3 |", ("a.mp3", None, None)),
        ("sox a.wav -t wav - trim 1:00 =1:30 remix 1 |", ("a.wav", 0, (60, 90))),
        ("ffmpeg -v 8 -i a.m4a -f wav -acodec pcm_s16le - 2>/dev/null |", ("a.m4a", None, None)),
        ("ffmpeg -ss 2 -i a.mp4 -t 3 -map_channel 0.0.1 -f wav pipe:1 |", ("a.mp4", 1, (2, 5))),
        ("ffmpeg -ss 2 -i a.mp4 -to 3 -f wav - |", ("a.mp4", None, (2, 5))),
        ("ffmpeg -t 5 -i a.mp4 -ss 2 -f wav - |", ("a.mp4", None, (2, 5))),
        ("ffmpeg -i a.mp4 -ss 2 -to 3 -f wav - |", ("a.mp4", None, (2, 3))),
        ('ffmpeg -i a.wav -af "pan=mono|c0=c1" -f wav - |', ("a.wav", 1, None)),
        ("sox a.wav -t wav - speed 0.9 |", None),
        ("sox -m a.wav b.wav -t wav - |", None),
        ("sox a.wav b.wav -t wav - |", None),
        ("sox a.wav -t wav - remix 1,2 |", None),
        ("ffmpeg -i a.wav -i b.wav -f wav - |", None),
        ("ffmpeg -i a.wav -af atempo=2 -f wav - |", None),
        ("flac -cd --skip=100 a.flac |", None),
        ("cat a.wav | wav-reverberate - - |", None),
        ("cat a.wav; touch b |", None),
        ("cat $(ls) |", None),
        ("cat 'a.wav |", None),
    ],
)
def test_only_pipes_that_just_convert_are_read(command, wanted):
    assert read_pipe(command) == wanted


def test_a_large_common_voice_release_is_capped_before_the_limit_on_files(tmp_path, monkeypatch):
    ranges = {
        "validated": range(60),
        "train": range(30),
        "dev": range(30, 40),
        "test": range(40, 47),
    }
    for locale in ("de", "cy"):
        write(tmp_path / "c" / locale, {f"clips/{locale}{n}.mp3": "" for n in range(70)})
        for name, numbers in ranges.items():
            rows = "".join(f's{n}\t{locale}{n}.mp3\t"Hi\n' for n in numbers)
            write(tmp_path / "c" / locale, {f"{name}.tsv": "client_id\tpath\tsentence\n" + rows})

    def used():
        found = manifest(tmp_path / "c", max_per_class=4)
        return {row.file: row for row in found if not row.unused}

    whole = used()
    assert len(whole) == 2 * (4 + 4 + 7)
    monkeypatch.setattr(folders, "MAX_FILES", 100)
    monkeypatch.setattr(folders, "MANY_CLIPS", 50)
    assert used() == whole
    assert (
        "leaves out 90 clips"
        in Decoded({"audio": tmp_path / "c", "max_per_class": 4}, tmp_path / "m").notes[0]
    )
    with pytest.raises(SpeechmillError, match=r"limit of 100 files.*corpus\.max_per_class"):
        manifest(tmp_path / "c")
    monkeypatch.undo()
    monkeypatch.setattr(sampled_release, "is_large", lambda folder: True)
    assert used() == whole and len(manifest(tmp_path / "c", max_per_class=4)) == len(whole) + 2


def test_reported_spontaneous_speech_is_unused_and_the_rest_may_train(tmp_path):
    rows = "a\t1.mp3\ttrain\nb\t2.mp3\t\nc\t3.mp3\ttest\nd\t4.mp3\t\n"
    files = dict.fromkeys([f"audios/{n}.mp3" for n in range(1, 5)], "") | {
        "ss-corpus-cy.tsv": f"client_id\taudio_file\tsplit\n{rows}",
        "ss-reported-audios-cy.tsv": "audio_file\treason\n4.mp3\tdifferent_language\n",
    }
    fates = [row.unused or row.split for row in manifest(write(tmp_path, files))]
    assert fates == ["train", "", "test", "left out by corpus.splits"]


def test_a_workbook_that_is_ambiguous_or_damaged_is_named(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["a.wav", 7.0])
    book.save(table := write(tmp_path, {"a.wav": ""}) / "labels.xlsx")
    assert manifest(tmp_path, labels=table)[0].label == "7"
    book.create_sheet("Held out").append(["b.wav", 8])
    book.save(table)
    with pytest.raises(SpeechmillError, match=r"labels\.xlsx: .* sheets Sheet, Held out"):
        manifest(tmp_path, labels=table)
    for content in (b"PK", zip_of({"x": "y"})):
        table.write_bytes(content)
        with pytest.raises(SpeechmillError, match=r"labels\.xlsx: .*damaged"):
            manifest(tmp_path, labels=table)


def test_a_table_of_labels_keeps_the_speakers_in_the_archive(tmp_path):
    shard = tar_of({"a.wav": "", "a.json": '{"speaker": "ann"}'})
    write(tmp_path, {"data-0001.tar": shard, "labels.csv": "a.wav,de"})
    [row] = manifest(tmp_path, labels=tmp_path / "labels.csv")
    assert (row.file, row.label, row.speaker) == ("data-0001.tar/a.wav", "de", "ann")


def test_a_link_in_a_tar_is_not_followed(tmp_path):
    with tarfile.open(
        write(tmp_path, {"c/de.tar": tar_of({"a.wav": wav(0)})}) / "c/de.tar", "a"
    ) as tar:
        link = tarfile.TarInfo("b.wav")
        link.type, link.linkname = (
            tarfile.SYMTYPE,
            str(write(tmp_path, {"x.wav": wav(1)}) / "x.wav"),
        )
        tar.addfile(link)
    found = Decoded(tmp_path / "c", tmp_path / "memory")
    assert found.rejected == {"de.tar/b.wav": "unreadable: it is not an ordinary file"}


def test_fleurs_from_the_hubs_cache_needs_no_answers(tmp_path):
    """Its files are links to blobs with no suffix, and its `id` numbers the sentences."""
    for first, label in ((10, "de"), (0, "en")):
        blob = parquet_of(
            id=[n // 2 for n in range(10)],
            audio=[{"bytes": wav(first + n), "path": f"{label}{n}.wav"} for n in range(10)],
            transcription=[f"{label} {n // 2}" for n in range(10)],
            language=[label] * 10,
        )
        (folder := tmp_path / "snapshot" / label / "train").mkdir(parents=True)
        (folder / "0000.parquet").symlink_to(write(tmp_path, {label: blob}) / label)
    found = Decoded(tmp_path / "snapshot", tmp_path / "memory")
    assert found.facts()["en3"] == ("en", "", "train") and found.holds("en3", sound(3))


def test_a_recipes_downloads_are_left_alone(tmp_path):
    files = {"wav.scp": f"u {save(tmp_path / 'a.wav', sound(0))}", "utt2lang": "u de"}
    root = write(tmp_path / "recipe", files | {"downloads/all.tar": tar_of({"a.wav": ""})})
    assert [row.name for row in manifest(root)] == ["u"]
