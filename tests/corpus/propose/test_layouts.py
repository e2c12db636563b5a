"""Published layouts, the descriptions that `init` writes, and the lines that questions offer."""

import re
from contextlib import chdir

import pytest
from archives import wav, zip_of
from helpers import REPOSITORY, init, manifest, offers, write
from hypothesis import given, settings
from hypothesis import strategies as st

from speechmill.corpus.propose.layout import layouts
from speechmill.corpus.propose.published import published
from speechmill.runtime.errors import Question

ROWS = [
    {"label": label, "split": split, "who": f"{label}{split[:2]}{n}".ljust(11, "_"), "n": n}
    for label in ("deu", "eng")
    for split, count in (("train", 6), ("dev", 2), ("test", 2))
    for n in range(count)
]
SIDES = {"train": "train", "dev": "val", "test": "test"}
# Each layout's audio; its lists, their header and their lines; and whether it names speakers.
DOWNLOADS = {
    "mls": (
        "mls_{label}/{split}/audio/{who}/7/{who}_7_{n}.flac",
        ("mls_{label}/{split}/transcripts.txt", "", '{who}_7_{n}\t"So", he said'),
        True,
    ),
    "ml_superb": (
        "nchlt/{label}/wav/{who}.wav",
        ("nchlt/{label}/transcript_10min_{split}.txt", "", '{who} x "So", he said'),
        False,
    ),
    "voxpopuli": (
        "transcribed_data/{label}/2020/{who}.ogg",
        ("transcribed_data/{label}/asr_{split}.tsv", "id\ttext\tspeaker_id\n", "{who}\tHi\t{who}"),
        True,
    ),
    "adi17": (
        "{split}_segments/{folder}{who}_000100-000200.wav",
        ("adi17_official_{held_out}_label.txt", "id label\n", "{who}_000100-000200 {label}"),
        True,
    ),
    "nist_lre": (
        "data/{split}/{folder}{who}.sph",
        ("docs/{split}_info.tab", "language_code\tsegmentid\tdata_source\n", "{label}\t{who}\t{n}"),
        False,
    ),
}


def download(layout):
    audio, (table, header, line), _ = layout
    files = {}
    for row in ROWS:
        is_training = row["split"] == "train"
        row = row | {"folder": f"{row['label']}/" * is_training, "held_out": row["split"]}
        files[audio.format(**row)] = ""
        if not (is_training and "held_out" in table):
            name = table.format(**row)
            files[name] = files.get(name, header) + line.format(**row) + "\n"
    return files


def read_both_ways(folder, *corpora):
    """The recordings, which are the same with `init`'s config as with none."""
    done, config = init(folder, *corpora)
    assert done.returncode == 0, done.stderr
    with chdir(folder):
        found = manifest(**config["corpus"])
        assert found == manifest(config["corpus"]["audio"])
    return found, config["corpus"], done.stdout


@pytest.mark.parametrize("layout", DOWNLOADS)
@pytest.mark.parametrize("where", ["at the top", "in a folder", "in a zip"])
def test_a_download_gives_its_labels_splits_and_speakers(tmp_path, layout, where):
    files = download(DOWNLOADS[layout])
    if where != "at the top":
        files = {f"v2/{name}": text for name, text in files.items()}
    write(tmp_path / "c", {"all.zip": zip_of(files)} if where == "in a zip" else files)
    found, corpus, _ = read_both_ways(tmp_path)
    has_speakers = DOWNLOADS[layout][2]
    wanted = [(row["label"], SIDES[row["split"]], row["who"] * has_speakers) for row in ROWS]
    assert sorted((r.label[-3:], r.split, r.speaker) for r in found) == sorted(wanted)
    assert corpus["layout"] == layout and "lists" in corpus
    if layout in ("mls", "ml_superb"):
        assert {row.columns["transcript"] for row in found} == {'"So", he said'}


def test_one_language_of_a_download_is_a_corpus_too(tmp_path):
    found = manifest(write(tmp_path, download(DOWNLOADS["mls"])) / "mls_deu")
    assert len(found) == 10 and {row.label for row in found} == {"mls_deu"}


def test_a_new_layout_takes_one_row(tmp_path, monkeypatch):
    row = {"lists": "{label}.{split}.lst", "listed_in": "sound/{label}", "headings": ["id", "spk"]}
    monkeypatch.setitem(published("corpus"), "new", row)
    files = download(("sound/{label}/{who}.ogg", ("{label}.{split}.lst", "", "{who} {who}"), True))
    write(tmp_path / "c", files)
    found, corpus, _ = read_both_ways(tmp_path)
    wanted = [(row["label"], SIDES[row["split"]], row["who"]) for row in ROWS]
    assert sorted((r.label, r.split, r.speaker) for r in found) == sorted(wanted)
    assert corpus["layout"] == "new"


def test_the_manual_has_a_row_for_every_layout():
    page = (REPOSITORY / "docs/corpora.md").read_text()
    documented = re.findall(r"^\| `(\w+)` \|", page.partition("## Known layouts")[2], re.M)
    assert set(documented) >= {*layouts(), *published("enhancement")}


SHAPES = [
    "{label}/{who}",
    "{split}/{label}/{who}/day1",
    "{label}/{split}/wav/{who}",
    "audio/{label}/{label}_wavs/{who}",
    "{label}_{split}/audio",
    "cv_{split}_{label}",
]


@settings(max_examples=25)
@given(st.sampled_from(SHAPES), st.sampled_from(["de", "a{b}", "x+y (1)", "en_us"]))
def test_the_pattern_that_init_writes_says_what_the_folders_did(tmp_path_factory, shape, label):
    rows = [row | {"label": label} if row["label"] == "deu" else row for row in ROWS]
    folder = tmp_path_factory.mktemp("shape")
    write(folder / "c", {f"{shape.format(**row)}/{at}.wav": "" for at, row in enumerate(rows)})
    found, corpus, _ = read_both_ways(folder)
    for row in found:
        own = rows[int(row.name)]
        assert (row.label, row.speaker) == (own["label"], own["who"] * ("who" in shape))
        assert row.split == SIDES[own["split"]] * ("split" in shape)
    assert "{label}" in corpus["pattern"]


def test_init_shows_real_files_in_a_screenful_however_many_tables_there_are(tmp_path):
    for number in range(60):
        rows = "".join(f"{n}.wav,l{number},{'long ' * 99}\n" for n in range(12))
        files = {f"{n}.wav": "" for n in range(12)}
        write(
            tmp_path / f"c/l{number}", files | {"metadata.csv": f"file,label,text{number}\n{rows}"}
        )
    printed = init(tmp_path)[0].stdout.splitlines()
    assert len(printed) < 20 and max(map(len, printed)) < 200
    assert any(re.search(r"l\d+/\d+\.wav -> label l\d+", line) for line in printed)


def test_init_keeps_passing_over_an_archive_that_a_pattern_would_open(tmp_path):
    files = {f"{row['label']}/{row['who']}.wav": "" for row in ROWS}
    write(tmp_path / "c", files | {"fra.zip": zip_of({"x.wav": ""})})
    found, _, printed = read_both_ways(tmp_path)
    assert [row.file for row in found if row.unused] == ["fra.zip/x.wav"]
    assert "fra" in {row.label for row in manifest(tmp_path / "c", **offers(printed)[0])}


@pytest.mark.parametrize(
    ("folders", "labels"),
    [(["deu", "eng", "raw"], ["deu", "eng", "raw"]), (["eng", "raw/eng"], ["eng", "eng"])],
)
def test_raw_is_a_language_among_others(tmp_path, folders, labels):
    found = manifest(write(tmp_path, {f"{folder}/a.wav": "" for folder in folders}))
    assert [row.label for row in found] == labels


def test_init_lets_short_words_in(tmp_path):
    write(tmp_path / "c", {f"{'ab'[n % 2]}/{n}.wav": wav(n, 0.3 + n / 50) for n in range(16)})
    done, config = init(tmp_path)
    assert done.returncode == 0 and config["audio"]["min_seconds"] < 0.3


def test_a_list_of_transcripts_gives_no_classes(tmp_path):
    files = {f"{row['label']}/{row['who']}.wav": "" for row in ROWS}
    write(
        tmp_path / "c",
        files | {"text.txt": "".join(f"{f}\tI am {f[4:9]} {n}\n" for n, f in enumerate(files))},
    )
    assert "in 2 classes" in init(tmp_path)[0].stdout


TWO = {"de/a.wav": "", "de/b.wav": "", "en/c.wav": "", "en/d.wav": ""}


@pytest.mark.parametrize(
    "files",
    [
        TWO | {"metadata.csv": "file_name,category\nde/a.wav,news\nde/b.wav,sport\nen/c.wav,news"},
        TWO | {"metadata.csv": "file_name,language,label\nde/a.wav,de,1\nde/b.wav,de,2"},
        TWO
        | {"metadata.csv": "file_name,language,user\nde/a.wav,de,1\nde/b.wav,de,1\nen/c.wav,en,2"},
        TWO | {"metadata.csv": "file_name,language,set\nde/a.wav,de,A: 1\nde/b.wav,de,no"},
        TWO | {"metadata.csv": "file_name,language\nde/a.wav,"},
        TWO | {"about {1}.csv": "file,speaker,language\nde/a.wav,x,de"},
        TWO | {"dev/e.wav": ""},
        {"train/de/a.wav": "", "lre07/de/b.wav": "", "yes/de/c.wav": ""},
        {"de_train/ann/a.wav": "", "en_train/bob/b.wav": ""},
        {"a.zip": zip_of(TWO), "b.zip": zip_of(TWO)},
        {"test/de/a.wav": ""},
    ],
)
def test_every_line_that_a_question_offers_answers_it(tmp_path, files):
    with pytest.raises(Question) as caught:
        manifest(write(tmp_path, files))
    assert "\n" not in str(caught.value) and offers(caught.value)
    for answer in offers(caught.value):
        assert any(row.label for row in manifest(tmp_path, **answer))
