"""The tutorial's commands print what it shows, and the API page's examples run in its folder."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import REPOSITORY


def blocks(page, kind):
    text = (REPOSITORY / "docs" / page).read_text()
    return re.findall(rf"```{kind}\n(.*?)```", text, re.DOTALL)


def without_percentages(text):
    """They depend on the processor's rounding."""
    return re.sub(r" *[\d.]+%", " %", text)


@pytest.mark.slow
def test_the_tutorial_and_the_api_page(tmp_path, whisper_tiny):
    (tmp_path / "demo").symlink_to(REPOSITORY / "demo")
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    done = subprocess.run(
        ["bash", "-ec", "".join(blocks("tutorial.md", "sh"))],
        cwd=tmp_path,
        env=os.environ | {"PATH": path},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert done.returncode == 0, done.stdout
    printed = without_percentages(done.stdout).splitlines()
    shown = without_percentages("".join(blocks("tutorial.md", "text"))).splitlines()
    assert len(shown) > 20 and [line for line in shown if line not in ["...", *printed]] == []
    assert float(re.search(r"test accuracy +([\d.]+)%", done.stdout)[1]) > 90

    examples = [sys.executable, "-c", "".join(blocks("api.md", "python"))]
    answers = subprocess.check_output(examples, cwd=tmp_path / "tutorial", text=True).splitlines()
    assert answers[0].startswith("English None {") and answers[1].endswith(" English")
    assert answers[-1].startswith("torch.Size([48000]) ")
