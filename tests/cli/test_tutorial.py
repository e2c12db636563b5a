"""The tutorials' commands work as they show, and so do the API page's examples."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import REPOSITORY, needs, rows


def blocks(page, kind):
    text = (REPOSITORY / "docs" / page).read_text()
    return re.findall(rf"```{kind}\n(.*?)```", text, re.DOTALL)


def without_percentages(text):
    """They depend on the processor's rounding."""
    return re.sub(r" *[\d.]+%|(?<=confidence) [\d.]+", " %", text)


def run_in_shell(commands, folder):
    """What the commands print, in a folder that has the demo."""
    (folder / "demo").symlink_to(REPOSITORY / "demo")
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    done = subprocess.run(
        ["bash", "-ec", commands],
        cwd=folder,
        env=os.environ | {"PATH": path},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert done.returncode == 0, done.stdout
    return done.stdout


@pytest.mark.slow
def test_the_tutorial_and_the_api_page(tmp_path, whisper_tiny):
    output = run_in_shell("".join(blocks("tutorial.md", "sh")), tmp_path)
    printed = without_percentages(output).splitlines()
    shown = without_percentages("".join(blocks("tutorial.md", "text"))).splitlines()
    assert len(shown) > 20 and [line for line in shown if line not in ["...", *printed]] == []
    assert float(re.search(r"test accuracy +([\d.]+)%", output)[1]) > 90

    examples = [sys.executable, "-c", "".join(blocks("api.md", "python"))]
    answers = subprocess.check_output(examples, cwd=tmp_path / "tutorial", text=True).splitlines()
    assert answers[0].startswith("English None {") and answers[1].endswith(" English")
    assert answers[-1].startswith("torch.Size([48000]) ")


@pytest.mark.slow
@needs("ffmpeg")
def test_the_second_tutorial_with_the_smallest_whisper(tmp_path, whisper_tiny):
    pytest.importorskip("onnxruntime", reason="needs onnxruntime")
    commands = "".join(blocks("shipping.md", "sh")).replace("openai/whisper-small", whisper_tiny)
    # That Whisper knows little of synthetic speech, so it gets the two languages that it does.
    commands = commands.replace("[0-3]", "[02]").replace("en,fi,fr,pl", "en,fr --threshold 0.5")
    printed = run_in_shell(commands.replace(",arealtime", ""), tmp_path)
    folder = tmp_path / "shipping"
    truth = {row["file"]: row["language"] for row in rows(REPOSITORY / "demo/trainingData.csv")}
    labelled = [row for row in rows(folder / "labels.csv") if row["language"]]
    assert len(labelled) > 32 and sum(
        r["language"] == truth[r["file"]] for r in labelled
    ) > 0.8 * len(labelled)
    assert " unused + 0 rejected" in printed and printed.count("are model-labelled") == 3
    for marked in ("report.html", "models/comparison.csv"):
        assert "model-labelled" in (folder / "results" / marked).read_text()
    assert (folder / "tiny.onnx").stat().st_size < 7e6
    assert re.search(r"^- +0\.0 to .* English .* to +20\.0 s", printed, re.DOTALL | re.MULTILINE)
