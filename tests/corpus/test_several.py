"""Several corpora in one run."""

import pytest
import yaml
from archives import wav, zip_of
from helpers import rows, speechmill, write

from speechmill.config.loading import load_config
from speechmill.runtime.errors import SpeechmillError


def test_corpora_share_classes_and_duplicates_but_not_speakers(project):
    def clips(label, first):
        return {f"{label}/{n % 3}/{n}.wav": wav(first + n, 1) for n in range(6)}

    table = "file,language,speaker\n" + "".join(
        f"{file},{file.split('/')[0]},{file.split('/')[1]}\n"
        for file in clips("German", 0) | clips("en", 0)
    )
    ours = (
        clips("German", 20) | clips("en", 40) | {"labels.csv": table, "German/0/0.wav": wav(0, 1)}
    )
    write(project.folder / "ours/data", ours)
    write(project.folder / "theirs/data", {"all.zip": zip_of(clips("de", 0) | clips("en", 10))})
    done = speechmill("init", "ours/data", "theirs/data", cwd=project.folder)
    corpus = yaml.safe_load((project.folder / "speechmill.yaml").read_text())["corpus"]
    assert "(layout: table, folders)" in done.stdout and len(corpus) == 2
    write(project.folder, {"out.txt": "ours/data/en/1/1.wav"})
    project.configure(
        corpus=corpus,
        classes={"rename": {"de": "German"}},
        exclude="out.txt",
        split={"train_per_class": "all"},
        train=[],
        export=["waveforms"],
    ).run("prepare")
    found = {row["file"]: row for row in rows(project.output / "clips.csv")}
    assert len(found) == 24 and {row["label"] for row in found.values()} == {"German", "en"}
    assert {row["speaker"] for row in found.values()} == {
        f"{corpus}/data/{n}" for corpus in ("ours", "theirs") for n in range(3)
    }
    twins = found["ours/data/German/0/0.wav"], found["theirs/data/all.zip/de/0/0.wav"]
    assert {twin["reason"] for twin in twins} >= {"the same audio as another clip"}
    excluded = [file for file, row in found.items() if "exclude" in row["reason"]]
    assert excluded == ["ours/data/en/1/1.wav"] and not (project.output / "wav").exists()


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ({"audio": "."}, r"corpus\[1\]\.audio: .* is listed twice"),
        ({"audoi": "."}, r"corpus\[1\]\.audoi is not a setting; did you mean audio"),
        ({}, r"corpus\[1\]\.audio: name the folder"),
        ("folder", r"corpus\[1\]: expected a section"),
    ],
)
def test_a_wrong_entry_is_named(second, message):
    with pytest.raises(SpeechmillError, match=message):
        load_config({"corpus": [{"audio": "."}, second]})
