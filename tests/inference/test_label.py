"""`speechmill label`, and what a corpus makes of its table."""

import shutil

import numpy as np
import pytest
from helpers import (
    HIGH,
    LABELS,
    LOW,
    init,
    manifest,
    rows,
    save,
    speechmill,
    spoken,
    with_trained,
    write,
)

from speechmill.inference.identifier import Span
from speechmill.inference.labelling import Label


@with_trained
def test_a_folder_is_labelled_once_and_an_edited_table_is_kept(trained, tmp_path):
    def label(*options):
        return speechmill("label", "c", "labels.csv", "--model", trained, *options, cwd=tmp_path)

    mixed = [spoken(LOW, 6, 12), np.zeros(128_000), spoken(HIGH, 6, 12)]
    save(tmp_path / "c/a/mixed.wav", np.concatenate(mixed))
    save(tmp_path / "c/=low, é.wav", spoken(LOW, 7, 3))
    write(tmp_path, {"c/bad.mp3": "no", "c/ lead.mp3": "", "c/caf\udce9.mp3": ""})
    done, table = label(), tmp_path / "labels.csv"
    assert done.returncode == 1 and "bad.mp3: undecodable" in done.stderr
    assert done.stderr.count("rename it") == 2
    assert "model-labelled" in done.stdout and "init c --labels labels.csv" in done.stdout
    first = rows(table)
    assert [row["language"] for row in first] == [LABELS[0], LABELS[0], "", LABELS[1], ""]
    assert [float(row["end"]) for row in first[:4]] == pytest.approx([3, 12, 20, 32], abs=2)
    recordings = manifest(tmp_path / "c", labels=table)[:-2]
    assert [row.label for row in recordings] == [row["language"] for row in first]
    assert all(bool(row.unused) != bool(row.label) and not row.rejected for row in recordings)

    # As after a kill: the table was never written, and the journal's last line is torn.
    table.unlink()
    with (tmp_path / ".labels.csv.journal").open("a") as journal:
        journal.write('\n{"torn": [[0.0, ')
    save(tmp_path / "c/=low, é.wav", spoken(HIGH, 7, 3))
    assert "1 of 3 files were labelled before" in label().stderr
    assert rows(table)[0]["language"] == LABELS[1] and rows(table)[1:] == first[1:]

    assert "before" not in label("--threshold", "2").stderr
    assert {row["language"] for row in rows(table)} == {""}
    table.write_text(edited := table.read_text().replace("doubtful", "checked"))
    assert "not as `label` wrote it" in label().stderr and table.read_text() == edited


def test_a_span_that_is_doubtful_as_a_whole_gets_no_language():
    span = Span(None, {"Dutch": 0.7, "German": 0.3}, None, 0, 9, confidence=0.7)
    assert Label.of(span, 0.8) == (0, 9, "", 0.7, "doubtful: perhaps Dutch")
    assert Label.of(span, 0.6).row("a", "m") == ["a", "0.00", "9.00", "Dutch", "0.700", "m", ""]


@pytest.mark.parametrize("heading", ["model_labelled", "Model Labelled"])
def test_a_blank_label_in_such_a_table_is_unused(tmp_path, heading):
    write(tmp_path / "c", dict.fromkeys(["a.wav", "b.wav", "c.wav"], ""))
    text = f"file,language,{heading}\na.wav,de,train/m.pt\nb.wav,,train/m.pt\nc.wav,,\n"
    found = manifest(tmp_path / "c", labels=write(tmp_path, {"t.csv": text}) / "t.csv")
    assert [(row.unused, row.rejected, row.split) for row in found] == [
        ("", "", ""),
        ("the model gave it no language", "", ""),
        ("the model gave it no language", "", ""),
    ]


@pytest.mark.parametrize("inner", ["", "calls"])
def test_init_on_unlabelled_audio_points_to_label(tmp_path, inner):
    first = save(tmp_path / "c" / inner / "one.wav", spoken(LOW, 0))
    shutil.copy(first, first.with_name("two.wav"))
    assert f"`speechmill label {tmp_path}/c labels.csv`" in init(tmp_path)[0].stderr
