"""What `init` chooses, and what `speechmill run` shows."""

import os
import pty
import re
import subprocess
import sys
from contextlib import suppress

import pytest
import yaml
from helpers import speechmill

from speechmill.cli import advice
from speechmill.cli.advice import Size
from speechmill.runtime.machine import Machine
from speechmill.workflow.forecast import Work, seconds_left

LAPTOP, SERVER = Machine(2, gpu=False, bfloat16=True), Machine(32, gpu=True, bfloat16=True)
CONFIG = ["--configfile", "config.yaml"]


@pytest.fixture
def advise(monkeypatch):
    def advise(per_class, machine=LAPTOP, free=1e12, missing=(), offline=False):
        monkeypatch.setattr(advice, "find_spec", lambda name: name not in missing)
        monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", offline)
        monkeypatch.setattr("huggingface_hub.try_to_load_from_cache", lambda *_: None)
        classes = {str(n): Size(per_class, per_class, 10 * per_class) for n in range(12)}
        return advice.for_languages(classes, Size(0, 0, 0), machine, free)

    return advise


def test_a_small_corpus_gets_whisper_and_all_its_clips(advise):
    chosen = advise(90)
    assert chosen.settings == {"split": {"train_per_class": "all"}, "train": ["whisper"]}
    assert 120 < chosen.seconds < 400


def test_what_is_installed_and_the_hardware_decide_the_models(advise):
    assert advise(90, missing=["safetensors"]).settings["train"] == ["tdnn"]
    assert "needs a download" in advise(90, offline=True).why
    assert len(advise(90, SERVER, missing=["safetensors"]).settings["train"]) == 3
    assert "train" not in advise(90, missing=["torch"]).settings
    for machine, preset in ((LAPTOP, "light"), (SERVER, "published")):
        chosen = advice.for_pairs(Size(900, 900, 3000), Size(0, 0, 0), machine)
        assert chosen.settings["enhancement"]["model"]["preset"] == preset


def test_a_large_corpus_is_capped_only_for_want_of_time_or_disk(advise):
    assert "corpus" not in advise(20_000, SERVER).settings
    slow, cramped = advise(20_000), advise(20_000, SERVER, free=1e10)
    assert 0.9 * advice.PATIENCE < slow.seconds <= advice.PATIENCE and "sooner" in slow.why
    assert 7e9 < cramped.disk <= 8e9 and "disk" in cramped.why
    assert advise(900, free=3e10, missing=["torch"]).settings["augment"] == {"mode": "online"}


def test_init_writes_its_choice_and_says_why_and_how_long(project):
    (project.with_corpus().folder / "labels.csv").rename(project.folder / "audio/labels.csv")
    printed = speechmill("init", "audio", cwd=project.folder).stdout
    assert "Settings: whisper is pretrained" in printed and "Expect about " in printed
    written = yaml.safe_load((project.folder / "speechmill.yaml").read_text())
    assert written["train"] == ["whisper"]
    assert written["split"] == {"train_per_class": "all", "test_per_class": "auto"}


def without_progress(printed):
    """The other lines, since a slower machine prints more of progress."""
    return [line for line in printed.splitlines() if not re.search(r"\d \w+ left", line)]


def test_run_is_quiet_and_its_log_is_not(project):
    project.with_corpus().configure(train=["main"])
    printed = speechmill("run", *CONFIG, cwd=project.folder).stderr
    assert len(without_progress(printed)) < 20 and not {"\r", "\x1b"} & set(printed)
    assert "main: step 2/2" in printed and "12 = 12 used" in printed and "rule " not in printed
    [log] = project.folder.glob(".snakemake/log/*")
    assert log.name in printed and "rule spectrograms:" in log.read_text()

    assert "Nothing to be done" in speechmill("run", *CONFIG, cwd=project.folder).stderr
    dry = speechmill("run", "-n", "export", *CONFIG, cwd=project.folder)
    assert "rule export_database:" in dry.stdout + dry.stderr
    assert (
        "No rule to produce nonsense"
        in speechmill("run", "nonsense", *CONFIG, cwd=project.folder).stderr
    )


def test_a_failure_is_its_cause_and_its_log(project):
    project.with_corpus().configure(train=["tdnn"], split={"train_per_class": 50})
    done = speechmill("run", *CONFIG, cwd=project.folder)
    assert done.returncode == 1 and len(without_progress(done.stderr)) <= 5, done.stderr
    assert done.stderr.count("too few usable clips") == 1
    assert "split failed; see results/logs/split.log" in done.stderr


def test_a_terminal_gets_one_line_that_is_drawn_again(project):
    project.with_corpus()
    screen, program = pty.openpty()
    command = [sys.executable, "-m", "speechmill", "run", "prepare", *CONFIG]
    environment = os.environ | {"TERM": "xterm"}
    run = subprocess.Popen(command, cwd=project.folder, env=environment, stderr=program)
    os.close(program)
    shown = b""
    with suppress(OSError):  # the terminal's other end has closed
        while data := os.read(screen, 4096):
            shown += data
    os.close(screen)
    assert run.wait() == 0 and b" left; " in shown
    lines = [line.rpartition(b"\r")[2] for line in shown.split(b"\r\n")]
    assert len(lines) < 15 and not any(b" left; " in line for line in lines)


def test_the_time_left_learns_from_the_jobs_that_have_run(tmp_path):
    jobs = [Work("embed", "", 100, 1, tmp_path / str(n)) for n in range(6)]
    assert seconds_left(jobs, 2, now=0) == 300
    jobs[0].started = jobs[1].started = 0
    for job in jobs[:2]:
        job.share_file.write_text("0.5")
    assert seconds_left(jobs, 2, now=150) == pytest.approx(750, rel=0.1)
    assert seconds_left(jobs, 32, now=150) == pytest.approx(300, rel=0.1)
