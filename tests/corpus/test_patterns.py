"""`corpus.pattern`: what a path means, alone and joined with tables."""

import re

import pytest
import yaml
from archives import Decoded, tar_of, wav, zip_of
from helpers import REPOSITORY, manifest, offers, speechmill, write
from hypothesis import given
from hypothesis import strategies as st

from speechmill.config.settings import SplitSettings
from speechmill.corpus.pattern import Pattern, escaped, literal
from speechmill.runtime.errors import Question, SpeechmillError
from speechmill.split.ties import Inferred, grouped

FILES = ["train/de/ann_1.wav", "train/en/bob_2_b.WAV", "dev/de/cy_3.wav"]
PATTERN = "{split}/{label}/{speaker}_{take}.wav"
FACTS = {
    ("de", "ann", "train", "1"),
    ("en", "bob", "train", "2_b"),
    ("de", "cy", "val", "3"),
}


def touch(root, *files):
    return write(root, dict.fromkeys(files, ""))


def facts(rows):
    return {(r.label, r.speaker, r.split, *r.columns.values()) for r in rows if not r.unused}


@pytest.mark.parametrize(
    "packed",
    [
        dict.fromkeys(FILES, ""),
        {"mine.zip": zip_of(dict.fromkeys(FILES, ""))},
        {"train-001.tar": tar_of({"de/ann_1.wav": "", "en/bob_2_b.WAV": ""}), FILES[2]: ""},
        {f"{f.rpartition('/')[0]}.tar.zst": tar_of({f.split("/")[2]: ""}, "zst") for f in FILES},
    ],
)
def test_a_pattern_reads_loose_files_and_archives_alike(tmp_path, packed):
    assert facts(manifest(write(tmp_path, packed), pattern=PATTERN)) == FACTS


@pytest.mark.parametrize(
    ("pattern", "file", "said"),
    [
        ("{label}/{_}", "de/ann/day1/a.mp3", {"label": "de"}),
        ("{label}/{_}_{speaker}", "de/a_b_ann.flac", {"label": "de", "speaker": "ann"}),
        (r"{label,[a-z]{2}}{speaker,\d+}{_}", "de07a.wav", {"label": "de", "speaker": "07"}),
        ("{label}/{label}_{speaker}.wav", "en_us/en_us_b.wav", {"label": "en_us", "speaker": "b"}),
        (".\\{label}\\{{x}} { _ }.wav", "de/{x} 1.wav", {"label": "de"}),
        ("Voix été/{label}/{_}", "voix e\u0301te\u0301/fr/a.wav", {"label": "fr"}),
        ("../{label}/{_}", "a.wav", {"label": "c"}),
        ("{label}.zip/{_}", "de.zip", {"label": "de"}),
    ],
)
def test_wildcards(tmp_path, pattern, file, said):
    root = write(tmp_path / "c", {file: zip_of({"x/a.wav": ""}) if "zip" in file else ""})
    [row] = manifest(root, pattern=pattern)
    assert (row.label, row.speaker) == (said["label"], said.get("speaker", ""))


def test_the_pattern_that_fits_level_for_level_comes_before_one_that_would_span_folders(tmp_path):
    patterns = ["{label}/{_}", "{label}/{speaker}/{_}"]
    found = manifest(touch(tmp_path, "de/a.wav", "en/bob/b.wav"), pattern=patterns)
    assert [row.speaker for row in found] == ["", "bob"]


def test_a_file_that_matches_nothing_is_counted_and_a_test_folder_is_not_swallowed(tmp_path):
    strays = ["a.wav", "de/b.mp3", "de/test/c.wav", "test/de/d.wav"]
    found = manifest(touch(tmp_path, "de/e.wav", *strays), pattern="{label}/{_}.wav")
    unused = {row.file: row.unused for row in found if row.unused}
    assert unused == dict.fromkeys(strays, "it does not match corpus.pattern") and len(found) == 5


@pytest.mark.parametrize(
    ("pattern", "message"),
    [
        ("{label}/{_}.flac", r"matches none of the 3 files.*dev/de/cy_3\.wav, train/en/bob"),
        ("{split}/{language}/{_}", r"no \{label\} in a pattern"),
        ("{label/{_}", "a brace opens or closes no wildcard"),
        ("{label,(}/{_}", "corpus.pattern: missing \\)"),
        ("{label}/{split}/{_}", "which split the name de belongs to.*corpus.splits"),
    ],
)
def test_a_pattern_that_cannot_work_says_why(tmp_path, pattern, message):
    with pytest.raises(SpeechmillError, match=message):
        manifest(touch(tmp_path, *FILES), pattern=pattern)


def test_a_label_that_can_be_read_in_two_ways_is_asked_about(tmp_path):
    with pytest.raises(Question, match="could be en or en_us") as caught:
        manifest(touch(tmp_path, "en_us_1.wav"), pattern="{label}_{_}.wav")
    assert manifest(tmp_path, **offers(caught.value)[0])[0].label == "en"
    assert manifest(tmp_path, pattern=r"{label}_{_,\d+}.wav")[0].label == "en_us"


def test_splits_say_what_a_wildcards_value_stands_for(tmp_path):
    touch(tmp_path, "de/tr_1.wav", "de/ev_2.wav", "de/x_3.wav")
    splits = {"tr": "train", "ev": "test", "x": "unused"}
    found = manifest(tmp_path, pattern="{label}/{split}_{_}", splits=splits)
    assert [row.unused or row.split for row in found] == [
        "test",
        "train",
        "left out by corpus.splits",
    ]


def test_files_of_one_recording_are_one_group(tmp_path):
    files = {f"de/{name}.wav": wav(n) for n, name in enumerate(["a-1", "a-2", "b-1"])}
    corpus = {"audio": write(tmp_path / "c", files), "pattern": "{label}/{recording}-{_}"}
    clips = list(Decoded(corpus, tmp_path / "memory").clips.values())
    tied = grouped(clips, SplitSettings(separate="recordings"), Inferred())
    assert [clip.group for clip in tied] == ["a-1", "a-1", "b-1"]


@pytest.mark.parametrize(
    ("pattern", "table", "spelt"),
    [
        ("{split}/{_}/{speaker}_{take}", "file,language\nann_1,de\nbob_2_b,en\ncy_3,de", {}),
        ("{split}/{label}/{_,[a-z]+}_{take}", "file,spk\nann_1,ann\nbob_2_b,bob\ncy_3,cy", {}),
        (
            "{split}/{_}/{speaker}_{take}",
            "Our speakers\nSpeaker ID;lang\nANN;de\nbob;en\ncy;de\nx;fr",
            {"ann": "ANN"},
        ),
        (
            "{split}/{_}/{speaker}_{take}",
            "take,lang\n001,de\n2_b,en\n3.0,de",
            {"1": "001", "3": "3.0"},
        ),
    ],
)
def test_a_pattern_joins_a_table_by_its_files_or_by_a_wildcard(tmp_path, pattern, table, spelt):
    """Where the two spell a value differently, the table's spelling is kept."""
    write(touch(tmp_path, *FILES), {"l.csv": table})
    found = manifest(tmp_path, pattern=pattern, labels=tmp_path / "l.csv")
    wanted = {tuple(spelt.get(value, value) for value in row) for row in FACTS}
    assert facts(found) == wanted and len(found) == 3


def test_a_table_and_a_path_that_disagree_neither_mislabel_nor_leak(tmp_path):
    table = "file,language,split\nann_1,en,train\nbob_2_b,en,train\ncy_3,de,train"
    write(touch(tmp_path, *FILES), {"l.csv": table})
    ann, _, cy = manifest(tmp_path, pattern=PATTERN, labels=tmp_path / "l.csv")
    assert ann.rejected == "two labels: en in its table, and de in its path" and cy.split == "val"


def test_a_test_folder_is_read_by_the_same_pattern(tmp_path):
    touch(tmp_path, "c/de_ann.wav", "c/en_bob.wav", "t/de_ann.wav")
    found = manifest(tmp_path / "c", pattern="{label}_{speaker}", test_audio=tmp_path / "t")
    assert facts(found[2:]) == {("de", "ann", "test")}


def test_lists_are_found_by_a_pattern_of_their_own(tmp_path):
    touch(tmp_path, "de/wav/a.wav", "de/wav/b.wav", "en/wav/a.wav")
    write(tmp_path, {"de/fit.txt": "a one, two", "de/test.txt": "b three", "en/fit.txt": "a four"})
    described = {"lists": "{label}/{split}.txt", "listed_in": "wav", "headings": ["id", "text"]}
    with pytest.raises(Question, match="which split the table fit"):
        manifest(tmp_path, **described)
    assert facts(manifest(tmp_path, splits={"fit": "train"}, **described)) == {
        ("de", "", "train", "one, two"),
        ("de", "", "test", "three"),
        ("en", "", "train", "four"),
    }


@given(st.text(min_size=1).filter(lambda text: "/" not in text))
def test_any_name_can_be_written_into_a_pattern(name):
    pattern = Pattern(f"x{literal(name)}/{{label,{escaped(name)}}}/{{_}}", "")
    assert pattern.match(f"x{name}/{name}/a.wav")["label"] == name


def test_the_manuals_first_example_gives_what_it_says(tmp_path):
    page = (REPOSITORY / "docs/corpora.md").read_text()
    corpus = yaml.safe_load(re.search(r"```yaml\n(.*?)```", page, re.S)[1])["corpus"]
    file = re.search(r"`(\S+\.wav)`", page)[1]
    found = manifest(touch(tmp_path, file), pattern=corpus["pattern"])
    assert facts(found) == {("de", "ann", "train", "happy")}


@pytest.mark.parametrize("pattern", ["{label}/{_}.wav", '"{label}/{speaker,p\\d+}"'])
def test_a_pattern_that_yaml_cannot_read_is_answered_with_its_line(tmp_path, pattern):
    write(tmp_path, {"speechmill.yaml": f"corpus:\n  audio: c\n  pattern: {pattern}\n"})
    done = speechmill("run", cwd=tmp_path)
    assert done.returncode and "speechmill.yaml, line 3" in done.stderr
    assert done.stderr.endswith("put a pattern in single quotes\n")
