"""The line that a question offers first is the likely answer."""

import pytest
from archives import tar_of, wav
from helpers import init, manifest, offers, write

from speechmill.runtime.errors import Question


def answered(root, **corpus):
    """The recordings, after pasting each question's first line."""
    for _ in range(3):
        try:
            return manifest(root, **corpus)
        except Question as question:
            corpus |= offers(question)[0]
    pytest.fail(f"it still asks, with {corpus}")


@pytest.mark.parametrize(
    ("heading", "cells"),
    [("is_test", "False True"), ("is_train", "1 0"), ("fold", "1 2"), ("part", "tr et")],
)
def test_a_split_column_keeps_its_test_set(tmp_path, heading, cells):
    rows = [f"{n}.wav,de,{cell}" for n, cell in enumerate(cells.split())]
    table = "\n".join([f"file,language,{heading}", *rows])
    write(tmp_path, {"0.wav": "", "1.wav": "", "l.csv": table})
    found = answered(tmp_path, labels=tmp_path / "l.csv")
    assert [row.split for row in found] == ["train", "test"]


def test_abbreviated_folders_get_their_own_sides(tmp_path):
    write(tmp_path, {f"{part}/de/a.wav": "" for part in ("dt05", "et05", "tr05")})
    assert [row.split for row in answered(tmp_path)] == ["val", "test", "train"]


def test_a_table_with_an_unknown_heading_for_its_files(tmp_path):
    table = "Begin File,language,speaker\na.wav,de,ann\nb.wav,en,bob"
    found = answered(write(tmp_path, {"a.wav": "", "b.wav": "", "ours.csv": table}))
    assert [(row.label, row.speaker) for row in found] == [("de", "ann"), ("en", "bob")]


def test_init_writes_no_pattern_for_a_corpus_that_is_half_downloaded(tmp_path):
    def archive(language):
        files = {f"{language}/{language}-s{n // 2}/{n}.wav": wav(n) for n in range(8)}
        return tar_of(files, "gz")

    write(tmp_path / "c", {"de.tar.gz": archive("de"), "fr.tar.gz": b""})
    done, config = init(tmp_path)
    assert done.returncode == 1 and "fr.tar.gz" in done.stderr
    write(tmp_path / "c", {"fr.tar.gz": archive("fr")})
    found = manifest(**config["corpus"] | {"audio": tmp_path / "c"})
    assert {row.label for row in found} == {"de", "fr"}


def test_a_few_files_called_test_are_held_out(tmp_path):
    names = ["a", "b", "contest_1", "c", "test_0", "test_1"]
    found = manifest(write(tmp_path, {f"de/{name}.wav": "" for name in names}))
    assert [row.file for row in found if row.split] == ["de/test_0.wav", "de/test_1.wav"]
    assert not any(row.split for row in manifest(tmp_path, splits={"test": "none"}))


def test_one_unpacked_class_beside_packed_ones(tmp_path):
    loose = {f"de/{n}.wav": wav(n) for n in range(4)}
    write(tmp_path / "c", loose | {"fr.tar": tar_of({f"{n}.wav": wav(n) for n in range(4, 8)})})
    done, config = init(tmp_path)
    found = manifest(**config["corpus"] | {"audio": tmp_path / "c"} | offers(done.stderr)[0])
    assert {row.label for row in found} == {"de", "fr"}


def test_noise_beside_finished_mixtures_is_not_said_to_be_mixed_in(tmp_path):
    files = {
        f"{side}_training/s{n // 2}_{n}.wav": wav(n, 3)
        for side in ("CleanSpeech", "NoisySpeech", "Noise")
        for n in range(6)
    }
    write(tmp_path / "c", files)
    done, config = init(tmp_path)
    assert done.returncode == 0 and "Found 6 pairs" in done.stdout
    assert "noise" not in config["enhancement"]


def test_a_list_that_is_no_split_lacks_no_recordings(tmp_path):
    table = "client_id\tpath\nann\ta.mp3\n"
    lists = {f"transcript/de/{name}.tsv": table for name in ("train", "validated")}
    found = manifest(write(tmp_path, lists | {"audio/de/train/a.mp3": ""}))
    assert [(row.file, row.unused) for row in found] == [("audio/de/train/a.mp3", "")]
