"""The wheel, in new environments that do not have this checkout."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest
import yaml
from helpers import REPOSITORY, save, speech, speechmill, write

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


# Snakemake needs both. The first is why the README asks for a C compiler; the second is Python.
WITHOUT_WHEELS = ["immutables", "connection-pool"]
PIP = [sys.executable, "-m", "pip", "--quiet"]


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    build = ["wheel", "--no-deps", "--no-build-isolation", "-w", folder, REPOSITORY]
    subprocess.run([*PIP, *build], check=True)
    return next(folder.glob("*.whl"))


@pytest.fixture(scope="module")
def installed(tmp_path_factory, wheel):
    folder = tmp_path_factory.mktemp("installed")
    venv.create(folder / "venv")
    python = folder / "venv/bin/python"
    subprocess.run([*PIP, "--python", python, "install", "--no-deps", wheel], check=True)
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


def newest_python():
    """On the PATH, or installed by pyenv."""
    folders = [*map(Path, os.get_exec_path()), *Path.home().glob(".pyenv/versions/*/bin")]
    found = {
        int(match[1]): path
        for folder in folders
        for path in folder.glob("python3.*")
        if (match := re.fullmatch(r"python3\.(\d+)", path.name))
        and not subprocess.run([path, "-c", "import ensurepip"], capture_output=True).returncode
    }
    return found[max(found)]


def test_a_plain_install_on_the_newest_python_builds_little_and_prepares(
    wheel, project, monkeypatch
):
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)  # or each job compiles NumPy anew
    folder = (
        project.with_corpus().configure(enhancement={"clean": "audio", "noise": "audio"}).folder
    )
    subprocess.run([newest_python(), "-m", "venv", folder / "venv"], check=True)

    def run(program, *arguments):
        command = [folder / "venv/bin" / program, *arguments]
        return subprocess.run(command, cwd=folder, capture_output=True, text=True)

    if run("pip", "download", "--no-deps", "--retries", "0", "annotated-types").returncode:
        pytest.skip("needs a package index")
    wheels = ["--only-binary", ":all:", "--no-binary", ",".join(WITHOUT_WHEELS)]
    done = run("pip", "install", "--no-compile", *wheels, wheel)
    assert done.returncode == 0, done.stderr
    done = run(
        "speechmill",
        "run",
        "report",
        "results/enhancement/noisy.json",
        "--configfile",
        "config.yaml",
    )
    assert "12 used" in done.stderr and "need the `score` extra" in done.stderr, done.stderr
    done = run("speechmill", "run", "train", "--configfile", "config.yaml")
    assert (
        "needs torch; install the `train` extra" in done.stderr and "Traceback" not in done.stderr
    )


@pytest.mark.slow
def test_the_wheel_carries_the_demo(installed, tmp_path):
    printed = installed("speechmill", "demo", "prepare", "--config", "train=[tdnn]", cwd=tmp_path)
    assert "this is the demo" in printed and "272 used" in printed
    [log] = tmp_path.glob(".snakemake/log/*")
    assert "site-packages/speechmill/workflow/Snakefile" in log.read_text()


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


def test_make_takes_the_default_python_where_the_named_one_is_missing(tmp_path):
    """As with pyenv, `python3` fails in a folder that names a Python which is not installed."""
    shutil.copy(REPOSITORY / "Makefile", tmp_path)
    shim = f'#!/bin/sh\n[ ! -e .python-version ] && exec {sys.executable} "$@"\n'
    write(tmp_path, {".python-version": "3.99\n", "bin/python3": shim})
    (tmp_path / "bin/python3").chmod(0o755)
    environment = {"PATH": f"{tmp_path / 'bin'}:{os.environ['PATH']}"}
    command = ["make", "--dry-run", ".venv/pyvenv.cfg"]
    printed = subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)
    assert printed.startswith(f"{sys.executable} -m venv")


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
