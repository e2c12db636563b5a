"""This process's place among those that torchrun started, one for each GPU."""

import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta

import torch
from torch import distributed

from speechmill.config.settings import ComputeSettings
from speechmill.runtime.errors import PassingTrouble
from speechmill.training.batches import STOP_SIGNALS
from speechmill.training.hardware import Hardware, choose_hardware


@dataclass
class Process:
    """One of the `world_size` processes that train together. Rank 0 alone validates and saves."""

    hardware: Hardware
    threads: int = 1
    rank: int = 0
    world_size: int = 1
    signalled: bool = False

    def listen_for_signals(self) -> None:
        """Have a stop signal set `signalled`, so that there is time to save a checkpoint."""
        for number in STOP_SIGNALS:
            signal.signal(number, lambda *_: setattr(self, "signalled", True))

    def told_to_stop(self) -> bool:
        """Tell whether any rank has had a signal to stop. All must ask at the same step."""
        if self.world_size == 1:
            return self.signalled
        votes = torch.tensor(int(self.signalled))
        distributed.all_reduce(votes)
        return bool(votes)


@contextmanager
def process_group(compute: ComputeSettings, threads: int) -> Iterator[Process]:
    """Yield this process, joined with the others that torchrun started.

    Without torchrun, the process is alone. `threads` are shared by the ranks of a node.
    """
    rank = int(os.environ.get("RANK", 0))
    local_rank = int(os.environ.get("LOCAL_RANK", 0))
    ranks_on_node = int(os.environ.get("LOCAL_WORLD_SIZE", 0))  # 0 without torchrun
    if ranks_on_node:
        process = Process(
            choose_hardware(compute, rank=local_rank),
            threads=max(1, threads // ranks_on_node),
            rank=rank,
            world_size=int(os.environ["WORLD_SIZE"]),
        )
    else:
        process = Process(choose_hardware(compute), threads)
    torch.set_num_threads(process.threads)
    if process.world_size == 1:
        yield process
        return
    # The timeout is for rank 0's validation. When a rank fails, torchrun ends the others.
    backend = "cpu:gloo,cuda:nccl" if process.hardware.is_gpu else "gloo"
    distributed.init_process_group(backend, timeout=timedelta(hours=6))
    try:
        yield process
    except RuntimeError as error:
        if "by peer" not in str(error):  # as in "Connection closed by peer"
            raise
        raise PassingTrouble(f"rank {rank} stops, because another rank has") from None
    distributed.destroy_process_group()
