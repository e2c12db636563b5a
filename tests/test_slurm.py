"""The SLURM profile against a real one-node cluster on loopback."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest
import yaml
from helpers import REPOSITORY, needs, wait_for

from benchmarks.kills import prepared_bytes

CONFIG = Path("/etc/slurm")  # jobs do not inherit SLURM_CONF
PROFILE = [
    *("--profile", REPOSITORY / "profiles/slurm", "-j", "4", "--latency-wait", "1"),
    *("--slurm-init-seconds-before-status-checks", "1", "--seconds-between-status-checks", "1"),
]

pytestmark = [
    needs("slurmctld", "slurmd", "sbatch", "munged"),
    pytest.mark.xdist_group("slurm"),
    pytest.mark.usefixtures("cluster"),
]


def slurm(*command):
    return subprocess.run(command, capture_output=True, text=True).stdout.strip()


@pytest.fixture(scope="module")
def cluster():
    if os.geteuid() != 0:
        pytest.skip("starting SLURM needs root")
    if (CONFIG / "slurm.conf").exists() or (CONFIG / "gres.conf").exists():
        pytest.skip(f"{CONFIG} already holds a configuration, which is left alone")
    with ExitStack() as stack:
        state = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        state.chmod(0o755)
        host = socket.gethostname().partition(".")[0]
        settings = f"""
            ClusterName=test
            SlurmctldHost={host}(127.0.0.1)
            CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
            AuthInfo=socket={state}/munge.socket
            SlurmUser=root
            StateSaveLocation={state}
            SlurmdSpoolDir={state}/spool
            SlurmctldPidFile={state}/slurmctld.pid
            SlurmdPidFile={state}/slurmd.pid
            ProctrackType=proctrack/linuxproc
            TaskPlugin=task/none
            SelectType=select/cons_tres
            SelectTypeParameters=CR_CPU_Memory
            SchedulerParameters=batch_sched_delay=0
            SlurmdParameters=config_overrides
            MinJobAge=600
            GresTypes=gpu
            NodeName={host} NodeAddr=127.0.0.1 CPUs=16 RealMemory=64000 Gres=gpu:1
            PartitionName=all Nodes=ALL Default=YES
        """
        for name, text in (("slurm.conf", settings), ("gres.conf", "Name=gpu File=/dev/null\n")):
            with (CONFIG / name).open("x") as file:
                stack.callback((CONFIG / name).unlink)
                file.write(text)
        (key := state / "munge.key").write_bytes(os.urandom(128))
        key.chmod(0o600)
        files = [f"--{name}-file={state}/munge.{name}" for name in ("key", "pid", "seed", "log")]
        munge = ["munged", "--foreground", "--force", f"--socket={state}/munge.socket", *files]
        for command in (munge, ["slurmctld", "-D"], ["slurmd", "-D"]):
            daemon = subprocess.Popen(command, stderr=stack.enter_context(tempfile.TemporaryFile()))
            stack.callback(daemon.wait)
            stack.callback(daemon.terminate)
            wait_for((state / "munge.socket").exists)
        stack.callback(slurm, "scancel", "--user=root")
        wait_for(lambda: slurm("sinfo", "--noheader", "--format=%t") == "idle")
        yield


def test_the_demo_prepares_the_same_bytes_as_it_does_locally(project):
    (project.folder / "demo").symlink_to(REPOSITORY / "demo")
    project.configure(**yaml.safe_load((REPOSITORY / "demo/config.yaml").read_text()))
    project.configure(output="results").run("prepare")
    local = prepared_bytes(project.output)
    shutil.rmtree(project.output)
    printed = project.run("prepare", *PROFILE)
    assert prepared_bytes(project.output) == local
    # Two shards of five jobs in one group, and two shards of pairs in another.
    assert printed.count("has been submitted with SLURM jobid") == 2
    assert "Nothing to be done" in project.run("prepare")


def test_training_resumes_after_scancel_and_after_the_time_limit(project):
    model = {"steps": 600, "batch_size": 4, "width": 16, "crop_seconds": 1}
    project.with_corpus().configure(shards=1, train=["tdnn"], models={"tdnn": model}).run("prepare")
    threads = ["--set-threads", "train_model=1"]
    run = project.start("results/models/tdnn/model.pt", *PROFILE, *threads, "--quiet", "rules")

    def running_job(marker):
        wait_for(lambda: marker in (log := project.log("train/tdnn")) and "val_loss" in log, 200)
        return slurm("squeue", "--noheader", "--states=RUNNING", "--format=%i %b %m").split()

    cancelled, gres, memory = running_job("600 steps")
    assert gres.endswith("gpu:1")
    slurm("scancel", cancelled)
    timed_out, _, more_memory = running_job("resuming at step")
    assert more_memory != memory
    os.kill(
        project.process_of("train_model"), signal.SIGSTOP
    )  # SLURM wakes a job before it ends it
    slurm("scontrol", "update", f"JobId={timed_out}", "EndTime=now+2")

    printed = run.communicate(timeout=400)[0]
    assert run.returncode == 0, printed
    states = [slurm("squeue", "-h", "-tall", "-o%T", "-j", job) for job in (cancelled, timed_out)]
    assert states == ["CANCELLED", "TIMEOUT"]
    log = project.log("train/tdnn")
    assert "resuming at step" in log and "step 120/600" not in log and "step 600/600" in log
