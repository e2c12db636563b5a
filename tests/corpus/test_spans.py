"""Parts of files, from any table."""

import json

import pytest
from archives import RATE, Decoded, sound, wav
from helpers import init, manifest, offers, write

from speechmill.runtime.errors import Question


def spans(folder, table, name="l.csv", **corpus):
    write(folder, {"a.wav": wav(0, 3), name: table})
    return [row.span for row in manifest(folder, labels=folder / name, **corpus) if not row.unused]


@pytest.mark.parametrize(
    "table",
    [
        "file,lang,start,end\na.wav,de,0,1.5\na.wav,en,2,3",
        "file;lang;Start (s);Duration\na.wav;de;0;1,5\na.wav;en;2;1",
        "file,lang,onset,offset\na.wav,de,0:00,0:01.5\na.wav,en,00:00:02,00:00:03.000",
        "file,lang,offset,duration\na.wav,de,,1.5\na.wav,en,2,1",
        "file,lang,start_ms,end_ms\na.wav,de,0,1500\na.wav,en,2000,3000",
        "file,lang,Begin - mm:ss.ms,End - mm:ss.ms\na.wav,de,0:00,0:01.5\na.wav,en,0:02,0:03",
        "file,lang,begin,end\na.wav,de,0,1500\na.wav,en,2000,3000",
        "file,lang,start,end\na.wav,de,0,66150\na.wav,en,88200,132300",
        "ID,duration,wav,start,stop,lang\nx,3.0,$root/a.wav,0,66150,de\ny,3.0,$root/a.wav,88200,132300,en",
    ],
)
def test_times_as_people_write_them(tmp_path, table):
    assert spans(tmp_path, table) == [(0, 1.5), (2, 3)]


def test_a_span_is_cut_from_its_file_and_a_bad_one_is_rejected_alone(tmp_path):
    table = "file,lang,start,end\na.wav,de,0,1\na.wav,en,2,-1\na.wav,de,2,1\na.wav,de,soon,3"
    root = write(tmp_path / "c", {"a.wav": wav(0, 3), "l.csv": table})
    found = Decoded({"audio": root, "labels": root / "l.csv"}, tmp_path / "memory")
    assert found.holds("a", sound(0, 3)[:RATE]) and found.holds("a_2000", sound(0, 3)[2 * RATE :])
    reasons = [row.reason.partition(":")[0] for row in found.rows if row.split == "rejected"]
    assert sorted(reasons) == ["bad segment", "empty"]


def test_speechbrains_part_of_a_file_is_in_samples(tmp_path):
    entries = {"u": {"wav": {"file": "a.wav", "start": RATE, "stop": 2 * RATE}, "lang": "de"}}
    write(tmp_path, {"a.wav": wav(0, 3), "train.json": json.dumps(entries)})
    assert [row.span for row in manifest(tmp_path)] == [(1, 2)]


def test_columns_and_their_unit_can_be_named(tmp_path):
    named = {"start_column": "t0", "end_column": "t1", "time_unit": "milliseconds"}
    assert spans(tmp_path, "file,lang,t0,t1\na.wav,de,1,2", **named) == [(0.001, 0.002)]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("file,lang,start\na.wav,de,0\na.wav,de,2", "nothing ends them"),
        ("file,lang,start,end\na.wav,de,0,100\na.wav,de,200,400", "milliseconds or samples"),
    ],
)
def test_times_that_leave_doubt_are_asked_about(tmp_path, table, message):
    with pytest.raises(Question, match=message) as caught:
        spans(tmp_path, table)
    assert spans(tmp_path, table, **offers(caught.value)[-1])


@pytest.mark.parametrize(
    ("headings", "named", "lines"),
    [("from,to", {}, 2), ("start,t1", {}, 1), ("t0,t1", {"start_column": "t0"}, 1)],
)
def test_times_under_unknown_headings_are_asked_about(tmp_path, headings, named, lines):
    table = f"file,lang,{headings}\na.wav,de,0,1.5\na.wav,de,2,3"
    with pytest.raises(Question) as caught:
        spans(tmp_path, table, **named)
    for answer in offers(caught.value)[:lines]:
        named = named | answer
    assert spans(tmp_path, table, **named) == [(0, 1.5), (2, 3)]


@pytest.mark.parametrize(("times", "span"), [("1,2", (1, 2)), ("30,33", None)])
def test_one_time_a_file_is_a_span_only_for_init_and_only_if_it_fits(tmp_path, times, span):
    """Such times may say where each file was cut from, and earlier releases passed over them."""
    rows = "".join(f"{n}.wav,{'ab'[n % 2]},{times}\n" for n in range(8))
    files = {f"{n}.wav": wav(n, 3) for n in range(8)} | {"l.csv": "file,lang,start,end\n" + rows}
    root = write(tmp_path / "c", files)
    plain = Decoded({"audio": root, "labels": root / "l.csv"}, tmp_path / "memory")
    assert plain.holds("0", sound(0, 3)) and ("start_column" in str(plain.notes)) == bool(span)
    written = init(tmp_path)[1]["corpus"] | {"audio": root, "labels": root / "l.csv"}
    assert {row.span for row in manifest(**written)} == {span}


def test_a_test_set_may_be_parts_of_files(tmp_path):
    files = {
        "c/de/a.wav": "",
        "t/b.wav": "",
        "key.csv": "file,lang,start,end\nb.wav,de,0,1\nb.wav,en,1,2",
    }
    write(tmp_path, files)
    found = manifest(tmp_path / "c", test_audio=tmp_path / "t", test_answers=tmp_path / "key.csv")
    assert [(row.label, row.span) for row in found[1:]] == [("de", (0, 1)), ("en", (1, 2))]


def test_each_channel_of_a_test_file_is_a_recording(tmp_path):
    answer = '{"audio_filepath": "call.wav", "label": "%s", "channel_selector": %d}'
    files = {"c/de/a.wav": "", "c/en/b.wav": "", "t/call.wav": ""}
    write(tmp_path, files | {"answers.jsonl": f"{answer % ('de', 0)}\n{answer % ('en', 1)}"})
    test_set = {"test_audio": tmp_path / "t", "test_answers": tmp_path / "answers.jsonl"}
    found = [row for row in manifest(tmp_path / "c", **test_set) if row.split == "test"]
    assert {(row.channel, row.label) for row in found} == {(0, "de"), (1, "en")}


def test_a_table_with_no_header_and_blank_columns_asks_for_headings(tmp_path):
    write(tmp_path, {"c/a.wav": "", "labels.csv": "a.wav,,,,,,,x,y"})
    with pytest.raises(Question, match=r"corpus\.headings"):
        manifest(tmp_path / "c", labels=tmp_path / "labels.csv")
