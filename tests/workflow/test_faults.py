import os
import shutil
import signal
import subprocess
import sys
import time

import pytest
from helpers import needs, save, speech, speechmill, wait_for

from benchmarks.kills import ARGUMENTS, kill_and_recover, prepared_bytes

NO_LOCKS = """
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
enum { F_GETLK = 5, F_SETLK, F_SETLKW };
#define REFUSE(name) int name(int fd, int command, void *argument) { \\
    if (command >= F_GETLK && command <= F_SETLKW) return errno = ENOLCK, -1; \\
    return ((int (*)(int, int, void *))dlsym(RTLD_NEXT, #name))(fd, command, argument); }
int flock(int fd, int operation) { return errno = ENOLCK, -1; }
REFUSE(fcntl) REFUSE(fcntl64)
"""


@pytest.fixture
def project(project):
    return project.with_corpus().configure(shards=1)


def test_recovery_from_kills_gives_the_unbroken_runs_bytes(project):
    started = time.monotonic()
    project.run("prepare")
    seconds, unbroken = time.monotonic() - started, prepared_bytes(project.output)
    for share, orphans in ((0.45, True), (0.65, False), (0.85, True)):
        shutil.rmtree(project.output)
        kill_and_recover(project.folder, after=share * seconds, orphans=orphans)
        assert prepared_bytes(project.output) == unbroken


def test_an_orphan_cannot_publish_over_the_rerun(project):
    run = project.configure(augment={"copies": 0}).start("prepare")
    orphan = wait_for(lambda: project.process_of("spectrograms"))
    os.kill(orphan, signal.SIGSTOP)
    run.kill()
    run.wait()
    try:
        save(project.folder / "audio/clip0.wav", speech(77))
        project.configure(audio={"clip_seconds": 2})
        assert speechmill("recover", *ARGUMENTS, cwd=project.folder).returncode == 0
        recovered = prepared_bytes(project.output)
    finally:
        os.kill(orphan, signal.SIGCONT)
    wait_for(lambda: not project.process_of("spectrograms"))
    assert prepared_bytes(project.output) == recovered


@pytest.mark.parametrize(
    ("options", "room"), [("size=4m", "room for 4 MB"), ("nr_inodes=60", " files;")]
)
def test_a_run_that_cannot_fit_is_refused_before_it_starts(project, small_disk, options, room):
    output = small_disk(options) / "out"
    line = project.configure(output=str(output)).refusal("prepare")
    assert "this run needs about" in line and room in line and not (output / "wav").exists()


def test_a_disk_that_fills_up_is_one_message_and_leaves_nothing_half_written(project, small_disk):
    disk = small_disk("size=40m")
    run = project.configure(output=str(disk / "out")).start("prepare")
    assert any("this run needs about" in line for line in run.stdout)
    with (disk / "filler").open("wb") as filler:
        os.posix_fallocate(filler.fileno(), 0, shutil.disk_usage(disk).free - 1_000_000)
    printed = run.stdout.read()
    assert run.wait() and "No space left on device" in printed and "Traceback" not in printed
    assert not list(disk.glob("out/wav/*/*"))
    (disk / "filler").unlink()
    project.run("prepare")


def test_an_unwritable_output_is_one_message(project, small_disk):
    project.configure(output=str(small_disk("ro") / "out"))
    assert "cannot write in" in project.refusal("prepare")


def test_a_read_only_corpus_works(project, small_disk):
    shutil.copytree(project.folder / "audio", (disk := small_disk("rw")) / "audio")
    subprocess.run(["mount", "-o", "remount,ro", disk], check=True)
    assert "12 used" in project.configure(corpus={"audio": str(disk / "audio")}).run("prepare")


def test_a_home_folder_that_cannot_be_written_is_not_needed(project, monkeypatch):
    monkeypatch.setenv("HOME", "/proc/nowhere")
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    # As where speechmill is installed for all users: numba can cache only in the home folder.
    monkeypatch.setenv("NUMBA_CACHE_LOCATOR_CLASSES", "UserWideCacheLocator")
    done = speechmill("run", "report", "--configfile", "config.yaml", cwd=project.folder)
    assert done.returncode == 0 and "nowhere" not in done.stderr, done.stderr
    subprocess.run([sys.executable, "-c", "import speechmill.spectrogram.draw"], check=True)


@needs("cc")
def test_a_file_system_without_locks_works(project):
    library = project.folder / "no_locks.so"
    subprocess.run(
        ["cc", "-shared", "-fPIC", "-xc", "-", "-o", library], input=NO_LOCKS.encode(), check=True
    )
    project.environment["LD_PRELOAD"] = str(library)
    assert subprocess.run(["flock", library, "true"], env=project.environment).returncode
    project.run("export")
    assert (project.output / "export/augmented_val_lmdb/data.mdb").exists()
