import io
import json
import shutil
import subprocess
import sys

import numpy as np
import psutil
import pytest
import soundfile
from helpers import (
    HIGH,
    LABELS,
    LOW,
    VOICES,
    ffmpeg,
    needs,
    save,
    speech,
    speechmill,
    spoken,
    wait_for,
    with_trained,
)
from hypothesis import given
from hypothesis import strategies as st

from speechmill.audio.pauses import without_pauses
from speechmill.audio.windows import windows
from speechmill.inference.denoiser import Denoiser
from speechmill.inference.identifier import Identifier
from speechmill.runtime.errors import SpeechmillError
from speechmill.runtime.machine import usable_cores


@pytest.mark.parametrize("name", ["main", "augmented", "tdnn"])
def test_identify_gives_the_workflows_probabilities(finished, tmp_path, name):
    identifier = Identifier(shutil.copy(finished.output / f"models/{name}/model.pt", tmp_path))
    saved = np.load(finished.output / f"predictions/{name}/test.npz")
    assert len(saved["files"]) == 3
    for file, values in zip(saved["files"], saved["values"], strict=True):
        languages = identifier.identify(finished.folder / "tests" / file).languages
        assert [languages[label] for label in saved["labels"]] == pytest.approx(values, abs=1e-4)


@needs("ffmpeg")
@with_trained
def test_the_language_survives_resampling_encoding_and_length(trained, tmp_path):
    identifier = Identifier(trained)
    for voice, label in zip(VOICES, LABELS, strict=True):
        source = save(tmp_path / "source.wav", spoken(voice, 6))
        ffmpeg("-i", source, "-ar", 48_000, "-ac", 2, tmp_path / "a.mp3")
        ffmpeg("-i", source, "-ar", 22_050, tmp_path / "b.flac")
        ffmpeg("-stream_loop", 9, "-i", source, tmp_path / "long.wav")
        assert {identifier.identify(file).language for file in tmp_path.iterdir()} == {label}


def test_silence_is_no_speech_and_a_bad_file_does_not_stop_the_rest(finished, tmp_path):
    (tmp_path / "a.mp3").write_text("no")
    save(tmp_path / "b.wav", np.zeros(30_000))
    save(tmp_path / "c.wav", speech(1))
    model = finished.output / "models/tdnn/model.pt"
    done = speechmill("identify", model, tmp_path, "--format", "jsonl")
    bad, silent, good = map(json.loads, done.stdout.splitlines())
    assert done.returncode == 1 and bad["problem"].startswith("undecodable")
    assert (silent["language"], silent["problem"]) == (None, "no speech")
    assert good["language"] == LABELS[0] and sum(good["top"].values()) == pytest.approx(1)
    done = speechmill("identify", model, tmp_path / "b.wav", tmp_path / "c.wav")
    assert done.returncode == 0 and "no speech" in done.stdout and f"{LABELS[0]} " in done.stdout


def test_many_files_are_shared_out_and_answered_in_order(finished):
    model, files = (
        finished.output / "models/tdnn/model.pt",
        sorted(finished.folder.glob("audio/clip*")),
    )
    done = speechmill("identify", model, *files, "--format", "jsonl")
    answers = [json.loads(line) for line in done.stdout.splitlines()]
    alone = Identifier(model)
    assert [answer["file"] for answer in answers] == list(map(str, files))
    for answer in answers:
        assert answer["top"] == pytest.approx(alone.identify(answer["file"]).languages, abs=1e-3)


def test_the_csv_is_the_workflows(finished):
    model = finished.output / "models/tdnn/model.pt"
    done = speechmill("identify", model, finished.folder / "tests", "--format", "csv")
    assert done.stdout == (finished.output / "predictions/tdnn/test.csv").read_text()
    assert done.stdout.startswith(f"test0.wav,{LABELS[0]},1\ntest0.wav,{LABELS[1]},2\n")


def not_speech():
    time = np.arange(64_000) / 16_000
    notes = 220 * 2 ** (np.array([0, 4, 7, 4, 5, 9, 7, 2]).repeat(8000) / 12)
    tune = sum(np.sin(2 * np.pi * n * notes * time) / n for n in (1, 1.5, 2, 3))
    hiss = np.random.default_rng(1).normal(0, 1, len(time))
    return [0.1 * sound for sound in (np.sin(2 * np.pi * 440 * time), hiss, tune)]


@pytest.mark.parametrize("name", ["main", "tdnn"])
def test_a_tone_noise_and_music_are_no_speech_and_still_ranked(finished, name):
    identifier = Identifier(finished.output / f"models/{name}/model.pt")
    for sound in not_speech():
        answer = identifier.identify(sound, 16_000)
        assert (answer.language, answer.problem, len(answer.languages)) == (None, "no speech", 2)


@pytest.mark.parametrize("hiss", [0, 100])
@with_trained
def test_a_little_speech_among_long_pauses_is_heard_as_it_is_alone(trained, hiss):
    identifier, words = Identifier(trained), spoken(HIGH, 6, 1.5)
    recording = np.random.default_rng(0).normal(0, hiss, 20 * 16_000)
    recording[70_000:94_000] += words
    assert identifier.identify(recording / 32768, 16_000).language == LABELS[1]
    heard, share = without_pauses(recording[64_000:128_000], 16_000)
    assert 0.5 <= share <= 0.6 and heard.std() > 0.8 * words.std()


def test_the_contests_csv_ranks_what_is_declined(finished, tmp_path):
    tone = save(tmp_path / "tone.wav", 32_000 * not_speech()[0])
    done = speechmill("identify", finished.output / "models/tdnn/model.pt", tone, "--format", "csv")
    assert done.returncode == 0 and done.stdout.count("tone.wav,") == 2
    assert "tone.wav: no speech" in done.stderr


def test_an_answer_depends_on_the_sound_alone(finished, tmp_path):
    identifier, samples = Identifier(finished.output / "models/augmented/model.pt"), speech(3)
    one, other = (save(tmp_path / name, samples) for name in ("one.wav", "other.wav"))
    wanted = identifier.identify(one).languages
    for same in [(other,), (io.BytesIO(one.read_bytes()),), (samples, 16_000)]:
        assert identifier.identify(*same).languages == wanted
    for floats in (samples / 32768, np.stack([samples, samples]) / 32768):
        assert identifier.identify(floats, 16_000).languages == pytest.approx(wanted, abs=0.01)
    for wrong, message in [((samples,), "the rate"), ((io.StringIO("x"),), "binary mode")]:
        with pytest.raises(SpeechmillError, match=message):
            identifier.identify(*wrong)


def test_a_file_object_is_read_from_its_start(finished):
    identifier = Identifier(finished.output / "models/tdnn/model.pt")
    with (finished.folder / "tests/test0.wav").open("rb") as file:
        wanted = identifier.identify(file)
        at_the_end = identifier.identify(file)
        file.seek(100)
        assert wanted.language and wanted == at_the_end == identifier.identify(file)


@pytest.mark.skipif(usable_cores() < 2, reason="needs two cores")
def test_workers_end_with_the_command(finished, tmp_path):
    long = save(tmp_path / "long.wav", np.tile(speech(0), 300))
    for number in range(400):
        (tmp_path / f"{number}.wav").symlink_to(long)
    model = finished.output / "models/tdnn/model.pt"
    with subprocess.Popen([sys.executable, "-m", "speechmill", "identify", model, tmp_path]) as run:
        workers = wait_for(psutil.Process(run.pid).children)
        run.terminate()
    wait_for(lambda: all(not own.is_running() or own.status() == "zombie" for own in workers))


def test_the_commands_take_pipes(finished):
    def piped(*arguments):
        command = [sys.executable, "-m", "speechmill", *arguments]
        return subprocess.run(command, input=wav, capture_output=True, check=True).stdout

    wav, models = (finished.folder / "tests/test0.wav").read_bytes(), finished.output / "models"
    answer = json.loads(piped("identify", models / "tdnn/model.pt", "-", "--format", "jsonl"))
    assert (answer["file"], answer["language"]) == ("-", LABELS[0])
    written = piped("denoise", models / "phasen/model.pt", "-", "-")
    wanted = np.concatenate([*Denoiser(models / "phasen/model.pt").denoise(io.BytesIO(wav))])
    enhanced = soundfile.read(io.BytesIO(written), dtype="int16")[0]
    assert len(wanted) == 32_000 and np.abs(enhanced - wanted).max() < 50 < wanted.max()


@with_trained
def test_the_timeline_follows_a_recording_that_switches(trained, tmp_path):
    turns = [spoken(LOW, 6, 12), spoken(HIGH, 6, 9), np.zeros(128_000), spoken(LOW, 7, 10.5)]
    file = save(tmp_path / "talk.wav", np.concatenate(turns))
    done = speechmill("identify", trained, file, "--timeline", "--format", "jsonl")
    spans = [json.loads(line) for line in done.stdout.splitlines()]
    assert [s["language"] or s["problem"] for s in spans] == [*LABELS, "no speech", LABELS[0]]
    assert [s["start"] for s in spans] == [0, *(s["end"] for s in spans[:-1])]
    assert [s["end"] for s in spans] == pytest.approx([12, 21, 29, 39.5], abs=2)
    [span] = Identifier(trained).timeline(spoken(LOW, 7, 1), 16_000)
    assert (span.start, span.end, span.language) == (0, 1, LABELS[0])


@given(st.integers(1, 900), st.sampled_from([1, 1 / 3]))
def test_windows_cover_all_but_a_codecs_padding(length, hop):
    found = list(windows(np.array_split(np.arange(length), 7), 60, 2, 2 * hop))
    assert all(len(own) == min(120, length) for _, own in found) and found[-1][0] == length / 60
    assert set(np.concatenate([own for _, own in found])) >= set(range(length - 12))
