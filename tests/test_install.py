"""The wheel, in a new environment that has the dependencies but not this checkout."""

import subprocess
import sys
import sysconfig
import venv

import pytest
import yaml
from helpers import REPOSITORY, save, speech, speechmill

pytestmark = pytest.mark.xdist_group("wheel")

MODULE = """
from speechmill import snakefile

module mill:
    snakefile: snakefile()
    config: {"corpus": {"audio": "audio", "labels": "labels.csv"}, "train": ["tdnn"]}

use rule * from mill as mill_*

onstart:
    mill.start_run()

rule count:
    default_target: True
    input: rules.mill_split.output.labels
    output: "count.txt"
    shell: "wc -l < {input} > {output}"
"""


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    pip = [sys.executable, "-m", "pip", "--quiet"]
    subprocess.run(
        [*pip, "wheel", "--no-deps", "--no-build-isolation", "-w", folder, REPOSITORY], check=True
    )
    venv.create(folder / "venv")
    python = folder / "venv/bin/python"
    subprocess.run(
        [*pip, "--python", python, "install", "--no-deps", *folder.glob("*.whl")], check=True
    )
    [packages] = folder.glob("venv/lib/*/site-packages")
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))

    def run(*command, cwd):
        done = subprocess.run(
            [python.with_name(command[0]), *command[1:]], cwd=cwd, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        assert str(REPOSITORY / "rules") not in done.stderr
        return done.stdout + done.stderr

    return run


def test_the_wheel_carries_the_demo(installed, tmp_path):
    printed = installed("speechmill", "demo", "prepare", "--config", "train=[tdnn]", cwd=tmp_path)
    assert "this is the demo" in printed and "272 used" in printed
    assert "site-packages/speechmill/workflow/Snakefile" in printed


def test_init_then_run_on_a_users_corpus(installed, project):
    (project.with_corpus().folder / "labels.csv").rename(project.folder / "audio/my list.csv")
    found = installed("speechmill", "init", "audio", "--slurm", cwd=project.folder)
    assert "12 recordings in 2 classes (layout: table)" in found
    assert (project.folder / "profiles/slurm/config.yaml").exists()
    assert "12 used" in installed("speechmill", "run", "prepare", cwd=project.folder)


def test_another_snakefile_uses_it_as_a_module(installed, project):
    (project.with_corpus().folder / "Snakefile").write_text(MODULE)
    installed("python", "-m", "snakemake", "-j", "2", cwd=project.folder)
    assert (project.folder / "count.txt").read_text().strip() == "2"


def test_init_recognises_enhancement_and_keeps_an_existing_config(tmp_path):
    for side in ("clean", "noisy"):
        save(tmp_path / f"vb/{side}_testset_wav/p1_1.wav", speech(0))
    assert "1 pairs" in speechmill("init", "vb", cwd=tmp_path).stdout
    assert yaml.safe_load((tmp_path / "speechmill.yaml").read_text())["enhancement"]["root"] == "vb"
    assert "speechmill.yaml exists" in speechmill("init", "vb", cwd=tmp_path).stderr


def test_a_config_in_utf_16_is_named(tmp_path):
    (tmp_path / "speechmill.yaml").write_text("seed: 1", encoding="utf-16")
    assert "speechmill.yaml is not UTF-8" in speechmill("run", cwd=tmp_path).stderr


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "speechmill", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "identify" in done.stdout
    assert not [name for name in ("numpy", "torch", "snakemake", "pydantic") if name in done.stderr]
