import os
import subprocess

import numpy as np
import pytest
from filelock import FileLock
from helpers import BRIEF, LABELS, MAY_RUN_WORKFLOWS, REPOSITORY, Project, save, speech
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")
# Two test processes share the cores, and threads that spin while they wait would starve them.
os.environ["OMP_WAIT_POLICY"] = "PASSIVE"
os.environ["PYTHONPATH"] = str(REPOSITORY / "tests/strict")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A test with a project runs the workflow, so `make quick` leaves it out."""
    for item in items:
        if {"project", "finished", "exported", "trained"} & set(item.fixturenames):
            item.add_marker(pytest.mark.slow)


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    os.environ[MAY_RUN_WORKFLOWS] = "yes" if item.get_closest_marker("slow") else ""


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


@pytest.fixture(scope="session")
def finished(tmp_path_factory):
    """A whole run of both branches, made once for all test processes. Do not change it."""
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "finished"
    project = Project(folder)
    with FileLock(f"{folder}.lock"):
        if not (folder / "printed.txt").exists():
            _fill(project)
            (folder / "printed.txt").write_text(project.run("all", "export"))
    return project


@pytest.fixture
def small_disk(tmp_path):
    """Mounts a file system of its own, with the given options."""
    place = tmp_path / "disk"
    place.mkdir()

    def mount(options):
        command = ["mount", "-t", "tmpfs", "-o", options, "tmpfs", place]
        if subprocess.run(command, capture_output=True).returncode:
            pytest.skip("needs the right to mount a file system")
        return place

    yield mount
    if place.is_mount():
        subprocess.run(["umount", "--lazy", place], check=True)


def _fill(project):
    folder = project.folder
    project.with_corpus(per_class=6)
    (folder / "audio/broken.wav").write_bytes(b"not audio")
    save(folder / "audio/unlisted.wav", speech(99))
    project.write_labels(project.labels() | {"broken.wav": LABELS[0]})
    for number in range(3):
        save(folder / f"tests/test{number}.wav", speech(50 + number, pitch=120 * (number % 2 + 1)))
    (folder / "answers.csv").write_text(f"test0.wav,{LABELS[0]}\ntest1.wav,{LABELS[1]}\n")
    for number, speaker in enumerate("aabbcc"):
        save(folder / f"clean/{speaker}_{number}.wav", speech(70 + number, seconds=1.5))
    save(folder / "noise/hiss.wav", np.random.default_rng(0).normal(0, 2000, 32_000))
    project.configure(
        corpus={"test_audio": "tests", "test_answers": "answers.csv"},
        train=["main", "augmented", "tdnn"],
        models={"tdnn": {"steps": 60, "batch_size": 8, "width": 16, "crop_seconds": 1}},
        enhancement={
            "clean": "clean",
            "noise": "noise",
            "test_speakers": ["c"],
            "segment_seconds": 1,
            "model": {"preset": "small", **BRIEF},
        },
    )


@pytest.fixture(scope="session")
def whisper_tiny():
    from huggingface_hub import hf_hub_download

    try:
        hf_hub_download("openai/whisper-tiny", "config.json")
    except Exception as error:
        pytest.skip(f"needs openai/whisper-tiny from Hugging Face: {error}")
    return "openai/whisper-tiny"
