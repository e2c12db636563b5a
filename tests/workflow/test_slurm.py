"""The SLURM profile against a real cluster on loopback, of two nodes on this one machine."""

import os
import re
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest
import yaml
from helpers import REPOSITORY, needs, wait_for, write

from benchmarks.kills import prepared_bytes

CONFIG = Path("/etc/slurm")  # jobs do not inherit SLURM_CONF
FREEZER = Path("/sys/fs/cgroup/freezer")
QUICKLY = [
    *("-j", "4", "--latency-wait", "1"),
    *(
        "--slurm-init-seconds-before-status-checks",
        "1",
    ),
]
PROFILE = ["--profile", REPOSITORY / "profiles/slurm", *QUICKLY]
MODEL = "results/models/tdnn/model.pt"
TDNN = {"steps": 10**5, "batch_size": 4, "width": 16, "crop_seconds": 1}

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
    if any((CONFIG / f"{kind}.conf").exists() for kind in ("slurm", "gres", "cgroup")):
        pytest.skip(f"{CONFIG} already holds a configuration, which is left alone")
    with ExitStack() as stack:
        state = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        state.chmod(0o755)
        host = socket.gethostname().partition(".")[0]
        # As on most clusters, cgroups signal only a step's first process. linuxproc signals all.
        tracking = "cgroup" if os.access(FREEZER, os.W_OK) else "linuxproc"
        settings = f"""
            ClusterName=test
            SlurmctldHost={host}(127.0.0.1)
            CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
            AuthInfo=socket={state}/munge.socket
            SlurmUser=root
            StateSaveLocation={state}
            SlurmdSpoolDir={state}/spool-%n
            SlurmctldPidFile={state}/slurmctld.pid
            SlurmdPidFile={state}/slurmd-%n.pid
            ProctrackType=proctrack/{tracking}
            TaskPlugin=task/none
            SelectType=select/cons_tres
            SelectTypeParameters=CR_CPU_Memory
            SchedulerParameters=batch_sched_delay=0
            SlurmdParameters=config_overrides
            MinJobAge=600
            GresTypes=gpu
            PreemptType=preempt/partition_prio
            PreemptMode=CANCEL
            NodeName=DEFAULT CPUs=16 RealMemory=64000 Gres=gpu:1
            NodeName=one NodeHostname={host} NodeAddr=127.0.0.1 Port=17001
            NodeName=two NodeHostname={host} NodeAddr=127.0.0.1 Port=17002
            PartitionName=all Nodes=ALL Default=YES MaxTime=12:00:00
            PartitionName=urgent Nodes=ALL PriorityTier=2
        """
        files = {"slurm": settings, "gres": "Name=gpu File=/dev/null\n", "cgroup": ""}
        for name, text in ((f"{kind}.conf", text) for kind, text in files.items()):
            with (CONFIG / name).open("x") as file:
                stack.callback((CONFIG / name).unlink)
                file.write(text)
        (key := state / "munge.key").write_bytes(os.urandom(128))
        key.chmod(0o600)
        files = [f"--{name}-file={state}/munge.{name}" for name in ("key", "pid", "seed", "log")]
        munge = ["munged", "--foreground", "--force", f"--socket={state}/munge.socket", *files]
        for command in (
            munge,
            ["slurmctld", "-D"],
            ["slurmd", "-DN", "one"],
            ["slurmd", "-DN", "two"],
        ):
            daemon = subprocess.Popen(command, stderr=stack.enter_context(tempfile.TemporaryFile()))
            stack.callback(daemon.wait)
            stack.callback(daemon.terminate)
            wait_for((state / "munge.socket").exists)
        stack.callback(slurm, "scancel", "--user=root")
        wait_for(
            lambda: slurm("sinfo", "--noheader", "--partition=all", "--format=%D %t") == "2 idle"
        )
        yield


def test_the_demo_prepares_the_same_bytes_as_it_does_locally(project):
    (project.folder / "demo").symlink_to(REPOSITORY / "demo")
    project.configure(**yaml.safe_load((REPOSITORY / "demo/config.yaml").read_text()))
    project.configure(corpus={"max_per_class": 12}, split={"val_per_class": "auto"}, shards=2)
    project.configure(output="results", augment={"copies": 2}).run("prepare")
    local = prepared_bytes(project.output)
    shutil.rmtree(project.output)
    project.wrapped("import os\nos.environ['HOME'] = '/proc/nowhere'")  # for the nodes alone
    printed = project.run("prepare", *PROFILE, "--resources", "runtime=7")
    assert set(slurm("squeue", "-h", "-tall", "-o%l").split("\n")[-2:]) <= {"6:00", "7:00"}
    assert prepared_bytes(project.output) == local
    # Two shards of five jobs in one group, and two shards of pairs in another.
    assert printed.count("has been submitted with SLURM jobid") == 2
    assert "Nothing to be done" in project.run("prepare")


@pytest.fixture
def project(project):
    """The executor would ask about its jobs ten seconds less often each time."""
    hurry = "import snakemake_executor_plugin_slurm as p, asyncio\n"
    hurry += "p.Executor.sleep = lambda _: asyncio.sleep(0.5)\n"
    return project.wrapped(hurry)


@pytest.fixture
def tdnn(project):
    """The cluster's GPUs exist in name only."""
    project.with_corpus().configure(shards=1, train=["tdnn"], models={"tdnn": TDNN})
    project.configure(compute={"device": "cpu"}).run("prepare")
    return project


def edited_profile(project, *changes):
    text = (REPOSITORY / "profiles/slurm/config.yaml").read_text()
    for pattern, replacement in [(r"train_model: 8", "train_model: 1"), *changes]:
        text, count = re.subn(pattern, replacement, text)
        assert count
    write(project.folder, {"mine/config.yaml": text})
    return ["--profile", "mine", *QUICKLY]


def training_job(project, besides=()):
    """The id and request of the job, once it has begun to step, and the step that it began at."""

    def found():
        job = slurm("squeue", "-h", "-tRUNNING", "-pall", "-o%i %b %m %l %D").split()
        begun = re.search(r"(?:at step (\d+) of )?\d+ steps of", project.log("train/tdnn"))
        return job and job[0] not in besides and begun and (job[0], job[1:], int(begun[1] or 0))

    job = wait_for(found)
    (project.output / "logs/train/tdnn.log").unlink()
    time.sleep(1)
    return job


def cancel_while_slow(project, job):
    """As if the checkpoint took seconds to write, during which nothing may kill the training."""
    os.kill(training := project.process_of("train_model"), signal.SIGSTOP)
    slurm("scancel", job)
    time.sleep(3)
    with suppress(ProcessLookupError):  # linuxproc wakes every process of a job that it ends
        os.kill(training, signal.SIGCONT)


def state_of(job):
    return slurm("squeue", "-h", "-tall", "-o%T", "-j", job)


@pytest.fixture
def started(tdnn):
    """Starts runs, and ends those that are left."""
    runs = []
    yield lambda *arguments: runs.append(tdnn.start(MODEL, *arguments)) or runs[-1]
    for run in runs:
        run.kill()
    slurm("scancel", "--user=root")


def test_training_carries_on_after_a_time_limit_and_preemption_but_scancel_uses_a_retry(
    tdnn, started
):
    tdnn.configure(models={"tdnn": {"steps": 10**8}})
    run = started(*edited_profile(tdnn, ("retries: 3", "retries: 1")), "--force")
    timed_out, request, _ = training_job(tdnn)
    assert request[0].endswith("gpu:1") and request[2:] == ["12:00:00", "1"]
    slurm("scontrol", "update", f"JobId={timed_out}", "EndTime=now+1")

    preempted, again, first = training_job(tdnn, [timed_out])
    assert again == request and first > 0
    slurm("srun", "--partition=urgent", "--nodes=2", "--exclusive", "true")

    cancelled, again, second = training_job(tdnn, [preempted])
    assert again == request and second > first
    cancel_while_slow(tdnn, cancelled)

    last, retried, third = training_job(tdnn, [cancelled])
    assert retried[1] != request[1] and retried[2] == "12:00:00" and third > second
    slurm("scancel", last)
    run.communicate(timeout=600)
    states = list(map(state_of, (timed_out, preempted, cancelled)))
    assert run.returncode and states == ["TIMEOUT", "PREEMPTED", "CANCELLED"]


def test_a_gpu_that_cannot_be_used_stops_the_job_at_once_and_for_good(tdnn):
    printed = tdnn.configure(compute={"device": "auto"}).run(MODEL, *PROFILE, fails=True)
    assert printed.count("has been submitted") == 1
    assert "cannot use the GPU" in printed and "compute.device: cpu" in printed


def test_the_profile_works_without_gpus_and_a_loss_that_is_not_finite_is_not_retried(tdnn):
    tdnn.configure(
        compute={"device": "auto"}, models={"tdnn": {"learning_rate": 1e30, "steps": 50}}
    )
    printed = tdnn.run(MODEL, *edited_profile(tdnn, (r'.*gres: "gpu:1".*\n', "")), fails=True)
    assert printed.count("has been submitted") == 1 and "lower learning_rate" in printed


def test_training_spans_two_nodes_and_saves_when_it_is_cancelled(tdnn, started):
    tdnn.configure(models={"tdnn": {"steps": 400}})
    run = started(*edited_profile(tdnn, (r"nodes: 1(?=\s+train_enhancer)", "nodes: 2")))
    job, request, _ = training_job(tdnn)
    cancel_while_slow(tdnn, job)
    printed = run.communicate(timeout=900)[0]
    assert request[3] == "2" and run.returncode == 0, printed
    assert re.search("resuming at step .* in 2 processes", tdnn.log("train/tdnn"))
