"""Runs training in one process for each GPU, joined by torch's distributed data parallel."""

import signal
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from multiprocessing import get_context
from tempfile import TemporaryDirectory

import torch
from torch import distributed

from speechmill.errors import SpeechmillError
from speechmill.job import Job, exit_when_superseded
from speechmill.models.hardware import Hardware, choose_hardware
from speechmill.training.batches import STOP_SIGNALS


@dataclass
class Member:
    """One process of the team. Rank 0 is the job's own, and alone validates and saves."""

    hardware: Hardware
    threads: int
    rank: int = 0
    size: int = 1
    signalled: bool = False

    def listen_for_signals(self) -> None:
        for number in STOP_SIGNALS:
            signal.signal(number, lambda *_: setattr(self, "signalled", True))

    def told_to_stop(self) -> bool:
        """Whether any member has had a signal to. All must ask at the same step."""
        if self.size == 1:
            return self.signalled
        distributed.all_reduce(votes := torch.tensor(int(self.signalled)))
        return bool(votes)


Work = Callable[[Job, Member], None]


def run_team(job: Job, work: Work) -> None:
    choose_hardware(job.compute, rank=job.gpus - 1)  # too few GPUs: say so rather than wait
    spawn = get_context("spawn").Process
    # The members meet on the node's own disk, since the output's may have no locks.
    with TemporaryDirectory() as meeting:
        others = [spawn(target=_follow, args=(job, work, meeting, r)) for r in range(1, job.gpus)]
        for process in others:
            process.start()
        try:
            _take_part(job, work, meeting, 0)
        finally:
            for process in others:
                process.kill()
            if distributed.is_initialized():
                distributed.destroy_process_group()


def _follow(job: Job, work: Work, meeting: str, rank: int) -> None:
    exit_when_superseded(job.scratch)
    with suppress(SpeechmillError):  # rank 0 meets the same error, and reports it
        _take_part(job, work, meeting, rank)


def _take_part(job: Job, work: Work, meeting: str, rank: int) -> None:
    hardware = choose_hardware(job.compute, rank=rank)
    member = Member(hardware, max(1, job.threads // job.gpus), rank, job.gpus)
    torch.set_num_threads(member.threads)
    if member.size > 1:
        distributed.init_process_group(
            "cpu:gloo,cuda:nccl" if hardware.is_gpu else "gloo",
            init_method=f"file://{meeting}/team",
            rank=rank,
            world_size=member.size,
            timeout=timedelta(hours=6),  # the others wait while rank 0 validates
        )
    work(job, member)
