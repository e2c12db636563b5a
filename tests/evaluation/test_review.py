"""`review` finds the clips worth a listen, and `exclude` leaves out those that the user names."""

import shutil

import numpy as np
import pytest
from helpers import REPOSITORY, jobs_in, made_up_encoder, rows, save, speech, write
from voices import talk

from speechmill.config.loading import load_config
from speechmill.corpus.clips import Clip, Copy
from speechmill.corpus.exclusions import read_exclusions
from speechmill.corpus.manifest import read_manifest
from speechmill.evaluation.opinions import Opinion
from speechmill.evaluation.review import review
from speechmill.runtime.errors import SpeechmillError


def embedded(apart=1.0):
    """Four classes of 60 clips, with their embeddings, and the embedding of what is not speech."""
    rng = np.random.default_rng(0)
    *centres, noise = rng.normal(size=(5, 64)) * [[apart]] * [*[[1]] * 4, [4]]
    clips = [Clip(f"c{n}", "", 0, 10, "abcd"[n % 4], sound_hash=f"c{n}") for n in range(240)]
    vectors = {clip.clip: centres[n % 4] + rng.normal(size=64) for n, clip in enumerate(clips)}
    return clips, vectors, noise


def found(clips, vectors, noise, copies=()):
    return review(clips, copies, lambda clip: vectors[clip.clip], noise[None])


def test_wrong_labels_and_non_speech_are_listed_and_nothing_else():
    clips, vectors, noise = embedded()
    assert found(clips, vectors, noise) == []
    for at in (0, 4, 8, 12):
        clips[at] = clips[at]._replace(label="c", given_split="test" if at == 12 else "")
    vectors["c1"] += noise
    suspects = found(clips, vectors, noise)
    assert {(s.clip, s.problem, s.likelier_label) for s in suspects} == {
        *((f"c{at}", "wrong label", "a") for at in (0, 4, 8)),
        ("c1", "not speech", ""),
    }
    assert [s.score for s in suspects] == sorted((s.score for s in suspects), reverse=True)


def test_a_mislabelled_speaker_cannot_vouch_for_itself():
    clips, vectors, noise = embedded()
    own = np.random.default_rng(1).normal(0, 0.7, 64)
    for at in range(0, 60, 4):
        clips[at] = clips[at]._replace(label="b", group="c0")
        vectors[f"c{at}"] += own
    assert {s.clip for s in found(clips, vectors, noise)} == {f"c{at}" for at in range(0, 60, 4)}


def test_classes_that_the_encoder_cannot_tell_apart_raise_no_suspects():
    clips, vectors, _ = embedded(apart=0)
    assert found(clips, vectors, np.full(64, 4.0)) == []
    assert found(clips[:3], vectors, np.full(64, 4.0)) == []


def test_whispers_opinion_finds_what_a_whole_class_shares():
    clips, vectors, noise = embedded()
    opinions = [Opinion(f"c{at}", "French", 0.9) for at in (0, 1, 3, 4)] + [
        Opinion("c2", "Thai", 1)
    ]
    clips[4] = clips[4]._replace(split="test")

    def listed(names):
        renamed = [clip._replace(label=names["abcd".index(clip.label)]) for clip in clips]
        suspects = review(renamed, [], lambda clip: vectors[clip.clip], noise[None], opinions)
        return {suspect.clip: suspect.likelier_label for suspect in suspects}

    assert listed(["de-AT", "fr", "DUTCH", "Klingon"]) == {"c0": "fr", "c2": "Thai"}
    assert listed(["yue", "fr", "th", "fr"]) == {}
    assert listed(["no", "yes", "up", "down"]) == {}


def test_the_review_asks_whisper_where_the_classes_are_languages(project, whisper_tiny):
    table = {f"{voice}_{take}.mp3": "fi" for voice in ("m1", "m3") for take in range(8)}
    truth = {row["file"]: row["language"] for row in rows(REPOSITORY / "demo/trainingData.csv")}
    table |= {file: "pl" for file in table if truth[file] == "Polish"}
    (project.folder / "audio").mkdir()
    for file in table:
        shutil.copy(REPOSITORY / "demo/trainingdata" / file, project.folder / "audio")
    project.write_labels(table)
    project.configure(corpus={"audio": "audio", "labels": "labels.csv"}, train=["whisper"])
    project.configure(models={"whisper": {"encoder": whisper_tiny}}, split={"separate": "clips"})
    project.run("results/review.csv")
    likelier = {row["file"]: row["likelier_label"] for row in rows(project.output / "review.csv")}
    assert {likelier.get(file) for file in table if truth[file] == "English"} == {"English"}


def test_of_duplicates_the_held_out_or_longest_one_is_not_listed():
    clips, vectors, noise = embedded()
    clips[0], clips[12] = clips[0]._replace(seconds=8), clips[12]._replace(given_split="test")
    clips[24] = clips[24]._replace(sound_hash="c20")
    copies = [Copy("c0", "c4", 8, 1), Copy("c12", "c8", 10, 1), Copy("c1", "c5", 3, 0.3)]
    listed = {s.clip: s.duplicate_of for s in found(clips, vectors, noise, copies)}
    assert listed == {"c0": "c4", "c8": "c12", "c24": "c20"}


@pytest.fixture
def excluded_by(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = ["de/007.wav", "de/7.wav", "de/long talk.wav", "fr/=é.wav", "fr/b.wav"]
    write(tmp_path / "audio", dict.fromkeys(names, ""))
    manifest = read_manifest(load_config({"corpus": {"audio": "audio"}}).corpus)

    def read(text, notes=None):
        path = write(tmp_path, {"list.csv": text}) / "list.csv"
        return read_exclusions(path, manifest.recordings, manifest.roots, notes)

    return read


REVIEW = (
    "clip,file,problem\n007,de/007.wav,duplicate\nlong talk@2,de/long talk.wav,\n'=é,fr/=é.wav,\n"
)


@pytest.mark.parametrize(
    "text",
    [
        REVIEW,
        REVIEW.replace("007,", "7,").replace("'", ""),
        REVIEW.replace(",", ";").replace("\n", "\r\n;;\r\n").encode("utf-8-sig"),
        f"To leave out\n\n{REVIEW.upper()}".replace(",", "\t").encode("utf-16"),
        "007\nlong talk@2\n=é\n",
        "Bad clips\n007\n\nlong talk@2\n=é",
        "clip\n007\nlong talk@2\n=é\n",
    ],
)
def test_a_list_of_clips_as_users_save_it(excluded_by, text):
    assert excluded_by(text) == {("007", "007"), ("long talk", "long talk@2"), ("=é", "=é")}


@pytest.mark.parametrize(
    "text",
    [
        "de/long talk.wav\nfr/b.wav\n",
        "long talk.wav\nB.WAV\n",
        "audio\\de\\long talk.wav\n./audio/fr/b.wav\n",
        "why,Path\nmusic,de/long talk.wav\nnoise,fr/b\n",
        "de/long talk.wav,music\nfr/b.wav,noise\n",
    ],
)
def test_a_list_of_files_leaves_out_all_their_clips(excluded_by, text):
    assert excluded_by(text) == {("long talk", ""), ("b", "")}


def test_names_that_the_corpus_lacks_are_not_passed_over(excluded_by):
    assert excluded_by("") == excluded_by("clip,file\n") == set()
    assert excluded_by("b.wav\nc.wav\n", notes := []) == {("b", "")} and "names c.wav" in notes[0]
    with pytest.raises(SpeechmillError, match=r"list\.csv names c\.wav, which the corpus does not"):
        excluded_by("c.wav\n")


def test_a_review_is_played_and_then_excluded_without_decoding_again(project):
    project.with_corpus(per_class=12).configure(train=["tdnn"], split={"train_per_class": "all"})
    project.configure(models={"whisper": {"encoder": made_up_encoder(project.folder / "encoder")}})
    audio, labels = project.folder / "audio", project.labels()
    shutil.copy(audio / "clip0.wav", audio / "twin.wav")
    save(audio / "long.wav", np.concatenate([speech(n) for n in (50, 51, 52)]))
    project.write_labels(labels | dict.fromkeys(["twin.wav", "long.wav"], labels["clip0.wav"]))
    printed = project.run("review")
    assert "1 duplicate" in printed and not any("train" in job for job in jobs_in(printed))
    suspects = rows(table := project.output / "review.csv")
    [twin] = [row for row in suspects if row["problem"] == "duplicate"]
    assert {twin["clip"], twin["duplicate_of"]} == {"clip0", "twin"}
    assert (project.output / "report.html").read_text().count("<audio") == len(suspects)
    assert "exclude list" not in printed

    table.write_text(edited := "clip,file\nlong@2,long.wav\n,clip1.wav\n")
    printed = project.configure(exclude="results/review.csv").run("report")
    lists = {"screen", "split", "clip_table", "audit", "rejected"}
    assert jobs_in(printed) <= {*lists, "write_report"}
    assert "inputs     26 = " in printed and "2: in the exclude list" in printed
    splits = {row["clip"]: row["split"] for row in rows(project.output / "clips.csv")}
    assert splits["long@2"] == splits["clip1"] == "unused" != splits["long"]
    assert "both an input and an output" in project.refusal("review")
    assert table.read_text() == edited


def test_excluding_the_wrongly_labelled_twin_brings_the_other_back(project):
    project.with_corpus().configure(train=["tdnn"], max_rejected=0.5)
    for name in ("x", "y"):
        save(project.folder / f"audio/{name}.wav", talk(0, seconds=3))
    labels = project.labels()
    project.write_labels(labels | {"x.wav": labels["clip0.wav"], "y.wav": labels["clip1.wav"]})
    project.configure(models={"whisper": {"encoder": made_up_encoder(project.folder / "encoder")}})
    printed = project.run("review")
    assert "2 rejected" in printed and "among 14 clips" in printed
    write(project.folder, {"out.txt": "y.wav"})
    assert "0 rejected" in project.configure(exclude="out.txt").run("prepare")
