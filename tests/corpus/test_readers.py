import csv
import json
import re
import shutil

import pytest
from archives import parquet_of, tar_of
from helpers import SHARED, manifest, needs_shared, write
from hypothesis import given
from hypothesis import strategies as st

from speechmill.corpus.folder import Document
from speechmill.corpus.formats.kaldi import read_mapping
from speechmill.runtime.errors import SpeechmillError
from speechmill.runtime.files import read_csv, write_csv

CLIPS = {"a1": "Korean South", "a2": "Korean South", "b1": "Võro", "b2": "Võro"}
TABLE = "file,language\n" + "".join(f"sub/{name}.wav,{label}\n" for name, label in CLIPS.items())


def lines(template, label=None):
    chosen = (item for item in CLIPS.items() if label in (None, item[1]))
    return "".join(template.format(name=name, label=its) + "\n" for name, its in chosen)


def audio(template):
    return dict.fromkeys(lines(template).splitlines(), "")


def each_label(path, header, template):
    return {path.format(label): header + lines(template, label) for label in set(CLIPS.values())}


def json_lines(**record):
    text = json.dumps(record | {"lang": "{label}"}) + "\n"
    return "".join(
        text.replace("{name}", n).replace("{label}", label) for n, label in CLIPS.items()
    )


def labelled(recordings):
    return {row.name: row.label for row in recordings if not (row.unused or row.rejected)}


def from_table(folder, content, **corpus):
    write(folder, audio("sub/{name}.wav") | {"labels.csv": content})
    return manifest(folder, labels=folder / "labels.csv", **corpus)


LAYOUTS = {
    "table": audio("sub/{name}.wav") | {"labels.csv": TABLE},
    "folders": audio("{label}/{name}.wav"),
    "split above": audio("train/{label}/{name}.wav"),
    "split below": audio("{label}/train/{name}.WAV"),
    "audiofolder": audio("train/{name}.wav")
    | {"train/metadata.csv": "file_name,text,label\n" + lines('{name}.wav,"a,\nb",{label}')},
    "audiofolder without labels": audio("{label}/{name}.wav")
    | {"metadata.csv": "file_name,text\n" + lines("{label}/{name}.wav,hello")},
    "common_voice": audio("v17/{label}/clips/{name}.mp3")
    | each_label("v17/{}/validated.tsv", "client_id\tsentence\tpath\n", '{name}\t"Hi\t{name}.mp3'),
    "fleurs": audio("{label}/audio/train/{name}.wav")
    | each_label("{}/train.tsv", "", '7\t{name}.wav\t"Hi\thi\th i\t160\tMALE'),
    "nemo": audio("{name}.wav") | {"train.json": json_lines(audio_filepath="{name}.wav")},
    "lhotse": audio("{name}.wav")
    | {
        "cuts.jsonl": json_lines(
            id="{name}",
            start=0,
            duration=1,
            channel=0,
            supervisions=[{"start": 0, "duration": 1, "language": "{label}"}],
            recording={
                "duration": 1,
                "sources": [{"type": "file", "channels": [0], "source": "{name}.wav"}],
            },
        )
    },
    "webdataset": {
        "train-0001.tar": tar_of(
            audio("{name}.wav") | {f"{name}.language": label for name, label in CLIPS.items()}
        )
    },
    "parquet": {
        "train.parquet": parquet_of(
            audio=[{"bytes": b"RIFF", "path": f"{name}.wav"} for name in CLIPS],
            language=list(CLIPS.values()),
        )
    },
    "kaldi": audio("wav/x{name}.wav")
    | {
        "data/train/wav.scp": lines("{name} wav/x{name}.wav"),
        "data/train/utt2lang": lines("{name} {label}"),
    },
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_clips_and_labels(tmp_path, layout):
    corpus = {"labels": tmp_path / "labels.csv"} if layout == "table" else {}
    recordings = manifest(write(tmp_path, LAYOUTS[layout]), **corpus)
    assert labelled(recordings) == CLIPS and len(recordings) == len(CLIPS)
    assert all(
        (tmp_path / re.sub(r"(\.tar|\.parquet)/.*", r"\1", row.file)).exists() for row in recordings
    )


@pytest.mark.parametrize(
    "content",
    [
        TABLE.replace("\n", "\r\n").encode("utf-8-sig"),
        TABLE.replace("\n", "\r"),
        TABLE.replace(",", "\t").encode("utf-16"),
        "sep=;\n" + TABLE.replace(",", ";"),
        "My corpus, 2026\n,\n" + TABLE.replace("\n", "\n,\n\n"),
        "Name,My corpus\n" + TABLE,
        TABLE.replace(",", " , ").replace("\n", " ,,\n"),
        TABLE.replace("/", "\\"),
        TABLE.replace("sub/", "C:\\data\\sub\\"),
        TABLE.replace("sub/", "").replace(".wav", ""),
        TABLE.replace(".wav", ".WAV").replace("file,language", "Sample Filename,LANGUAGE"),
        TABLE.replace("file,language", "Datei,Sprache"),
        TABLE + TABLE,
        lines("sub/{name}.wav,{label}"),
        lines("sub/{name}.wav {label}"),
        lines('"{label}","sub/{name}.wav"'),
        "id,lang,path\n" + lines("9,{label},sub/{name}.wav"),
        "path\tsentence\tlocale\n" + lines('sub/{name}.wav\t"Open\t{label}'),
    ],
)
def test_a_table_as_people_save_it_gives_the_clean_result(tmp_path, content):
    recordings = from_table(tmp_path, content)
    assert labelled(recordings) == CLIPS and len(recordings) == len(CLIPS)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (TABLE.encode("cp1252"), "line 4: this is not UTF-8"),
        (TABLE.replace("Võro", "Võro, old"), "line 4: 3 cells where 2"),
        (TABLE.replace(",Korean", ',"Korean'), "line 2: a quote"),
        (lines("sub/{name}.wav,{label},x"), "no known header"),
        ("file,speaker\n" + lines("sub/{name}.wav,{name}"), "no label column"),
        ("file,seconds\n" + lines("sub/{name}.wav,1.5"), "no label column"),
        ("file,language,label\n" + lines("sub/{name}.wav,{label},{name}"), "language or label"),
        ("file,language,split\n" + lines("sub/{name}.wav,{label},fold1"), "'fold1'.*corpus.splits"),
        ("", "none of its first rows"),
    ],
)
def test_an_ambiguous_table_is_refused_with_its_cause(tmp_path, content, message):
    with pytest.raises(SpeechmillError, match=f"labels.csv.*{message}"):
        from_table(tmp_path, content)


def test_columns_can_be_named(tmp_path):
    content = "x,tongue,who,label,part\n" + lines("sub/{name}.wav,{label},ann,0,Training")
    columns = dict(
        file_column="x", label_column="Tongue", speaker_column="who", split_column="part"
    )
    recordings = from_table(tmp_path, content, **columns)
    assert labelled(recordings) == CLIPS
    assert {(row.speaker, row.split) for row in recordings} == {("ann", "train")}


texts = st.text(
    st.characters(categories=["L", "N", "P", "S"]) | st.sampled_from(" .'\"{}=,;"),
    min_size=1,
    max_size=8,
)


@given(
    st.dictionaries(
        texts.filter(lambda t: not set(t) & set("/\\") and t[0] not in ". "),
        texts,
        min_size=1,
        max_size=5,
    ),
    st.sampled_from(",;\t"),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_any_names_and_labels_survive(tmp_path_factory, table, separator, encoding):
    root = write(tmp_path_factory.mktemp("any"), {f"{name}.wav": "" for name in table})
    wanted = {
        f"{name}.wav": f"{number}{label}x" for number, (name, label) in enumerate(table.items())
    }
    with (root / "labels.csv").open("w", newline="", encoding=encoding) as file:
        csv.writer(file, delimiter=separator).writerows([("file", "label"), *wanted.items()])
    recordings = manifest(root, labels=root / "labels.csv")
    assert {row.file: row.label for row in recordings} == wanted
    assert len({row.name.casefold() for row in recordings}) == len(wanted)


def test_labels_that_differ_by_case_or_spacing_are_one_class(tmp_path):
    content = "sub/a1.wav,Old Norse\nsub/a2.wav,old  norse\nsub/b1.wav,Old Norse\nsub/b2.wav,007\n"
    assert [row.label for row in from_table(tmp_path, content)] == ["Old Norse"] * 3 + ["007"]


def test_every_row_and_file_is_accounted_for(tmp_path):
    content = "file,language\nsub/a1.wav,x\nsub/a1.wav,y\nsub/a2.wav,\nsub/b1.wav,x\n"
    assert {row.file: row.rejected or row.unused for row in from_table(tmp_path, content)} == {
        "sub/a1.wav": "listed under two labels: x and y",
        "sub/a2.wav": "no label",
        "sub/b1.wav": "",
        "sub/b2.wav": "not in any list",
    }


def test_a_missing_file_is_not_mistaken_for_its_namesake(tmp_path):
    assert from_table(tmp_path, "other/a1.wav,x\n")[0].file == "other/a1.wav"


def test_a_listed_file_is_found_with_another_suffix_unless_that_is_listed_too(tmp_path):
    found = from_table(tmp_path, "sub/a1.mp3,x\nb1.FLAC,x\nsub/a2.mp3,x\nsub/a2.wav,y\n")
    assert [(row.file, bool(row.rejected)) for row in found[:4]] == [
        ("sub/a1.wav", False),
        ("sub/b1.wav", False),
        ("sub/a2.mp3", True),
        ("sub/a2.wav", False),
    ]


@pytest.mark.parametrize(
    ("name", "speaker"), [("None", ""), ("NA", ""), ("null", ""), ("Na", "Na")]
)
def test_some_speakers_names_name_nobody(tmp_path, name, speaker):
    content = "file,language,speaker\n" + lines("sub/{name}.wav,{label}," + name)
    assert {row.speaker for row in from_table(tmp_path, content)} == {speaker}


def test_names_may_repeat_across_folders(tmp_path):
    recordings = manifest(
        write(tmp_path, dict.fromkeys(["en/1.wav", "en/1.mp3", "de/1.wav", "de/._1.wav"], ""))
    )
    assert len({row.name for row in recordings}) == len(recordings) == 3


def test_speakers_come_from_video_ids_and_subfolders(tmp_path):
    files = [
        "et/-a_b3456789__U__S1---0001.00-0009.00.wav",
        "fi/ann/1.wav",
        "fi/bo/2.wav",
        "sv/wav/3.wav",
    ]
    recordings = manifest(write(tmp_path, dict.fromkeys(files, "")))
    assert [row.speaker for row in recordings] == ["-a_b3456789", "ann", "bo", ""]


def test_validated_adds_only_what_the_other_lists_lack(tmp_path):
    header = "client_id\tpath\n"
    lists = {
        "dev": "d\ta1\n",
        "test": "t\ta2.mp3\n",
        "validated": "d\ta1.mp3\nt\ta2.mp3\nv\tb1.mp3\n",
    }
    write(
        tmp_path,
        audio("cy/clips/{name}.mp3") | {f"cy/{n}.tsv": header + t for n, t in lists.items()},
    )
    used = {row.name: (row.split, row.speaker) for row in manifest(tmp_path) if not row.unused}
    assert used == {"a1": ("val", "d"), "a2": ("test", "t"), "b1": ("", "v")}


def test_kaldi_segments_are_read_and_pipes_are_refused(tmp_path):
    files = {
        "r.wav": "",
        "wav.scp": f"r r.wav\np touch {tmp_path}/ran |\n",
        "segments": "u1 r 0.5 2\nu2 r 2 -1\nu3 p 0 1\n",
        "utt2lang": "u1 ALG\nu2 ALG\nu3 EGY\nu4 EGY\n",
        "utt2spk": "u1 s\n",
    }
    first, second, pipe, stray = manifest(write(tmp_path, files))
    assert (first.span, first.speaker, second.span) == ((0.5, 2), "s", (2, None))
    assert "p as a shell pipe" in pipe.rejected and not (tmp_path / "ran").exists()
    assert "u4 is not in" in stray.rejected


def test_kaldi_labels_may_name_whole_recordings(tmp_path):
    files = {"r.wav": "", "wav.scp": "r r.wav", "segments": "u r 0 1\nv r 1 2", "utt2lang": "r EGY"}
    recordings = manifest(write(tmp_path, files))
    assert labelled(recordings) == {"u": "EGY", "v": "EGY"} and len(recordings) == 2


@pytest.mark.parametrize(
    ("layout", "name"), [("kaldi", "data/train/utt2spk"), ("common_voice", "v17/Võro/test.tsv")]
)
def test_an_empty_list_of_speakers_or_test_clips_is_refused(tmp_path, layout, name):
    with pytest.raises(SpeechmillError, match=name):
        manifest(write(tmp_path, LAYOUTS[layout] | {name: ""}))


@pytest.mark.parametrize("layout", ["common_voice", "fleurs"])
@pytest.mark.parametrize("separator", [",", ";"])
def test_published_lists_survive_a_spreadsheet(tmp_path, layout, separator):
    files = dict(LAYOUTS[layout])
    for name in (name for name in files if name.endswith(".tsv")):
        resaved = files[name].replace('"Hi', "H | i").replace("\t", separator)
        files[name] = f"Exported list\r\n\r\n{resaved}".encode("utf-8-sig")
    assert labelled(manifest(write(tmp_path, files))) == CLIPS


def test_max_per_class_caps_before_decoding(tmp_path):
    write(tmp_path, dict.fromkeys([*(f"big/{n}.wav" for n in range(9)), "small/x.wav"], ""))
    assert sorted(labelled(manifest(tmp_path, max_per_class=3)).values()) == ["big"] * 3 + ["small"]


@needs_shared
def test_real_manifests_are_read_whole(tmp_path):
    manifests = SHARED / "data/awkward/manifests"
    for locale in ("en", "vi"):
        (tmp_path / "cv" / locale).mkdir(parents=True)
        shutil.copy(
            manifests / f"commonvoice_{locale}_validated.tsv",
            tmp_path / "cv" / locale / "validated.tsv",
        )
    labels = [row.label for row in manifest(tmp_path / "cv")]
    assert (labels.count("en"), labels.count("vi")) == (250, 4543)
    assert len(manifest(tmp_path / "cv", labels=manifests / "commonvoice_vi_validated.tsv")) == 4543
    assert len(read_mapping(Document.at(manifests / "kaldi_adi17_utt2lang"))) == 286
    shutil.copy(manifests / "kaldi_librispeech_wav.scp", tmp_path / "wav.scp")
    shutil.copy(manifests / "kaldi_librispeech_utt2spk", tmp_path / "utt2lang")
    assert ["shell pipe" in row.rejected for row in manifest(tmp_path)] == [True] * 38


@given(
    st.lists(
        texts | st.sampled_from(["=1+1", "'=1", "@SUM(A1)", "-2+cmd|x", "-ab_c.wav"]), max_size=4
    )
)
def test_our_own_tables_hold_no_formula_and_read_back_exactly(tmp_path_factory, cells):
    write_csv(path := tmp_path_factory.mktemp("csv") / "t.csv", ["cell"], zip(cells))
    assert [row["cell"] for row in read_csv(path)] == cells
    with path.open(newline="", encoding="utf-8") as file:
        assert not [cell for [cell] in csv.reader(file) if cell.startswith(("=", "@", "-2+"))]
