"""One update of the weights, in as many micro-batches as memory needs."""

import math
from contextlib import nullcontext

import torch
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from speechmill.runtime.errors import PassingTrouble
from speechmill.training.hardware import Hardware, is_as_written
from speechmill.training.task import Batch, Task


class TrainStep:
    """A callable that trains a task's network on one batch. It holds the optimiser.

    `micro_batch` examples go through the network at a time. On a GPU it starts as the whole batch,
    and is halved whenever memory runs out.
    """

    def __init__(self, task: Task, hardware: Hardware) -> None:
        self.task = task
        self.hardware = hardware
        torch.backends.cudnn.benchmark = True
        self.forward: nn.Module = hardware.place(task.network).train()
        self.optimiser = task.optimiser(hardware)
        self.micro_batch = task.batch_size if hardware.is_gpu else task.cpu_micro_batch
        self.world_size = 1

    def distribute(self, batch: Batch, world_size: int) -> None:
        """Average gradients over `world_size` ranks from now on.

        A trial on `batch` first finds the micro-batch that fits, since a rank that ran out of
        memory later would hang the rest. The trial leaves the network's buffers as they were.
        """
        buffers = [buffer.clone() for buffer in self.task.network.buffers()]
        self._gradients_that_fit(batch)
        for buffer, before in zip(self.task.network.buffers(), buffers, strict=True):
            buffer.copy_(before)
        # Only rank 0's batch statistics are kept, so there is no need to send them around.
        self.forward = DistributedDataParallel(
            self.forward,
            forward_sync_buffers=False,
            find_unused_parameters=is_as_written(self.task.network),
        )
        self.world_size = world_size

    def __call__(self, batch: Batch, number: int) -> dict[str, Tensor]:
        """Learn from this rank's share of a batch, and return the task's measures of it.

        `number` is that of the step, from 0, and sets the learning rate.
        """
        measures = self._gradients_that_fit(batch)
        if self.task.max_gradient_norm:
            nn.utils.clip_grad_norm_(self.task.network.parameters(), self.task.max_gradient_norm)
        for group in self.optimiser.param_groups:
            group["lr"] = self.task.rate(number) * group["multiplier"]
        self.optimiser.step()
        return measures

    def _gradients_that_fit(self, batch: Batch) -> dict[str, Tensor]:
        """Compute the gradients, halving the micro-batch until it fits, and return the measures."""
        while True:
            try:
                return self._gradients(batch)
            except torch.OutOfMemoryError:
                if self.micro_batch == 1 or self.world_size > 1:
                    raise PassingTrouble(
                        f"out of GPU memory with {self.micro_batch} example(s) at a time; use a "
                        "GPU that nothing else is using, a smaller network or shorter clips"
                    ) from None
                self.micro_batch = math.ceil(self.micro_batch / 2)

    def _gradients(self, batch: Batch) -> dict[str, Tensor]:
        """Accumulate the gradients over a batch's micro-batches, and return the mean measures."""
        self.optimiser.zero_grad()
        count = len(next(iter(batch.values())))
        passes = math.ceil(count / self.micro_batch)
        totals: dict[str, Tensor] = {}
        for at in range(passes):
            start = at * count // passes
            stop = (at + 1) * count // passes
            part = {key: value[start:stop] for key, value in batch.items()}
            forward = self.forward
            # The ranks exchange gradients only in the last pass.
            skips_sync = at < passes - 1 and isinstance(forward, DistributedDataParallel)
            with forward.no_sync() if skips_sync else nullcontext():  # type: ignore[operator]
                with self.hardware.autocast():
                    measures = self.task.measure(forward, part)
                # Gradients are averaged over the ranks, whose shares may differ by one.
                weight = (stop - start) * self.world_size / self.task.batch_size
                torch.autograd.backward(measures["loss"] * weight)
            for name, value in measures.items():
                totals[name] = value.detach() * (stop - start) / count + totals.get(name, 0)
        return totals
