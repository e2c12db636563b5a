"""The training loop that every network shares."""

import logging
import math
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from itertools import batched, islice
from pathlib import Path

import torch

from speechmill.runtime.errors import PassingTrouble, SpeechmillError
from speechmill.runtime.machine import duration
from speechmill.runtime.progress import report_news, report_share
from speechmill.runtime.seeds import stable_hash
from speechmill.training.batches import Draw, draws, load, loader_workers
from speechmill.training.checkpoint import Progress, load_checkpoint, save_checkpoint
from speechmill.training.distributed import Process
from speechmill.training.events import Events
from speechmill.training.hardware import Hardware
from speechmill.training.step import TrainStep
from speechmill.training.task import Batch, Batches, Example, Task

HISTORY_ROWS = 100  # at most, in a whole training
VALIDATIONS = 10  # at most, in a whole training
MIN_STEPS_BETWEEN_VALIDATIONS = 20
SECONDS_BETWEEN_LINES = 60  # of the log


log = logging.getLogger(__name__)


class Trainer:
    """The training of one task in one process, which can be stopped and resumed at any step.

    It validates now and then, keeps the best weights, and saves to `checkpoint` every
    `save_minutes` and when a signal stops it. `name` starts each line that it logs.
    """

    def __init__(
        self,
        task: Task,
        process: Process,
        checkpoint: Path,
        save_minutes: float,
        name: str,
        seed: int,
    ) -> None:
        if task.batch_size < process.world_size:
            raise SpeechmillError(
                f"batch_size {task.batch_size} is less than {process.world_size} GPUs"
            )
        self.task = task
        self.process = process
        self.name = name
        self.seed = seed
        self.checkpoint = checkpoint
        self.save_minutes = save_minutes
        self.progress = load_checkpoint(checkpoint)
        self.workers = loader_workers(process.hardware, process.threads)
        # Validation takes so many examples at a time. It is a guess until training finds what fits.
        self.micro_batch = min(task.batch_size, task.cpu_micro_batch)
        self.row_every = math.ceil(task.steps / HISTORY_ROWS)
        # A validation's scores join a row of the history, so it falls on a step that has one.
        steps_apart = max(MIN_STEPS_BETWEEN_VALIDATIONS, task.steps / VALIDATIONS)
        self.validate_every = self.row_every * math.ceil(steps_apart / self.row_every)

    def run(self, events_folder: Path | None = None) -> Progress:
        """Train to the last step, from wherever the checkpoint stands."""
        progress = self.progress
        # A finished training's checkpoint has no weights to resume from.
        unfinished = progress.step == 0 or bool(progress.weights)
        folder = events_folder if self.process.rank == 0 else None
        with closing(Events(folder, progress.history)) as events:
            if unfinished:
                self._train(events)
            else:
                self._say("already trained with these settings and this data")
        if self.process.rank == 0:
            # What is kept lets a rerun on unchanged data finish at once.
            progress.weights = {}
            progress.optimiser = {}
            save_checkpoint(self.checkpoint, progress)
            if unfinished:
                report_news("advanced")
            self._say(f"kept the weights of step {progress.best['step']:.0f}")
        return progress

    def _train(self, events: Events) -> None:
        """Take the remaining steps, validating, logging and saving on the way."""
        task, process, progress = self.task, self.process, self.progress
        step = TrainStep(task, process.hardware)
        if progress.step:
            task.network.load_state_dict(progress.weights)
            step.optimiser.load_state_dict(progress.optimiser)
        process.listen_for_signals()
        self._announce()
        if not progress.step:
            self.validating(task.begin)
        first = progress.step
        shares = self._shares_of_batches(first)
        started = last_save = last_line = time.monotonic()
        self.micro_batch = step.micro_batch
        # A signal may have cut the last run's validation short, and another may cut this one.
        self._validate(events)
        self._stop_if(self._owes_validation())

        for batch in load(task.example, shares, process.hardware, workers=self.workers):
            if process.world_size > step.world_size:  # only at the first step of several ranks
                step.distribute(batch, process.world_size)
            _seed(stable_hash(self.seed, "step", progress.step, process.rank), process)
            measures = step(batch, progress.step)
            progress.step += 1
            report_share((progress.step - first) / (task.steps - first))
            if step.micro_batch < self.micro_batch:
                self.micro_batch = step.micro_batch
                self._say(
                    f"GPU memory is short: accumulating {self.micro_batch} example(s) at a time"
                )
            if process.rank == 0:
                self._record(measures, events)
            validated = self._validate(events)

            now = time.monotonic()
            if validated or now - last_line > SECONDS_BETWEEN_LINES:
                self._show(measures, validated, (now - started) / (progress.step - first))
                last_line = now
            work_left = progress.step < task.steps or self._owes_validation()
            stopping = process.told_to_stop() and work_left
            if process.rank == 0 and (stopping or now - last_save > 60 * self.save_minutes):
                self._save(step)
                last_save = time.monotonic()
            self._stop_if(stopping)

    def _announce(self) -> None:
        """Log how much is about to be trained, and on what."""
        task, process = self.task, self.process
        message = f"{task.steps} steps of {task.batch_size} on {process.hardware}"
        if self.progress.step:
            message = f"resuming at step {self.progress.step} of {message}"
        if process.world_size > 1:
            message += f", in {process.world_size} processes"
        self._say(message)

    def _shares_of_batches(self, first_step: int) -> Iterator[tuple[Draw, ...]]:
        """Yield this rank's share of the batch of each step, from that one to the last."""
        task, process = self.task, self.process
        stream = draws(task.classes, seed=self.seed, start=first_step * task.batch_size)
        for batch in islice(batched(stream, task.batch_size), task.steps - first_step):
            yield batch[process.rank :: process.world_size]

    def _record(self, measures: dict[str, torch.Tensor], events: Events) -> None:
        """Add a step's measures to the sums, and make their means a row of history when due."""
        progress = self.progress
        for name, value in measures.items():
            progress.sums[name] = value + progress.sums.get(name, 0)
        row_is_due = progress.step % self.row_every == 0 or progress.step >= self.task.steps
        if not row_is_due:
            return
        last_row_step = progress.history[-1]["step"] if progress.history else 0
        steps = progress.step - last_row_step
        row = {"step": progress.step, "rate": self.task.rate(progress.step - 1)}
        row |= {name: float(total) / steps for name, total in progress.sums.items()}
        progress.sums = {}
        progress.history.append(row)
        self._require_finite(math.isfinite(row["loss"]))
        events.add(row)

    def _owes_validation(self) -> bool:
        """Tell whether this process should validate at this step, and has not done so yet."""
        if self.process.rank != 0 or not self.progress.history:
            return False
        step = self.progress.step
        row = self.progress.history[-1]
        is_due = step % self.validate_every == 0 or step == self.task.steps
        return is_due and row.get("step") == step and "val_loss" not in row

    def _validate(self, events: Events) -> bool:
        """Validate if it is time, and keep the best weights. Return whether it validated.

        A signal cuts the validation short, since SLURM would not wait for it.
        """
        if not self._owes_validation():
            return False
        try:
            scores = self.validating(self.task.validate)
        except PassingTrouble:
            return False
        self._require_finite(math.isfinite(scores["loss"]))
        progress = self.progress
        val_scores = {f"val_{name}": value for name, value in scores.items()}
        progress.history[-1] |= val_scores
        events.add(val_scores | {"step": progress.step})
        scores["step"] = progress.step
        if not progress.best or self.task.merit(scores) > self.task.merit(progress.best):
            progress.best = scores
            weights = self.task.network.state_dict().items()
            progress.best_weights = {name: value.to("cpu", copy=True) for name, value in weights}
        return True

    def validating[Result](self, measure: Callable[[Batches, Hardware], Result]) -> Result:
        """Call a method of the task that reads data without training on it, and return its result.

        The network is in evaluation mode meanwhile. A stop signal raises `PassingTrouble`.
        """
        hardware = self.process.hardware
        size = self.micro_batch

        def batches(example: Callable[[int], Example], count: int) -> Iterator[Batch]:
            workers = min(self.workers, count // size // 4)  # starting one takes a while
            arguments = ((index,) for index in range(count))
            for batch in load(example, batched(arguments, size), hardware, workers=workers):
                self._stop_if(self.process.signalled)
                yield batch

        self.task.network.eval()
        with torch.no_grad():
            result = measure(batches, hardware)
        self.task.network.train()
        return result

    def _stop_if(self, stopping: bool) -> None:
        if stopping:
            raise PassingTrouble(
                f"stopped by a signal at step {self.progress.step}; the next run resumes there"
            )

    def _require_finite(self, finite: bool) -> None:
        """Raise an error unless `finite`, which is false when training has diverged."""
        if not finite:
            raise SpeechmillError(
                f"the loss is not finite by step {self.progress.step}; lower learning_rate, "
                f"which is {self.task.learning_rate:g}"
            )

    def _save(self, step: TrainStep) -> None:
        """Write a checkpoint to resume from, unless the weights have diverged."""
        self._require_finite(
            all(weight.isfinite().all() for weight in self.task.network.parameters())
        )
        self.progress.weights = self.task.network.state_dict()
        self.progress.optimiser = step.optimiser.state_dict()
        save_checkpoint(self.checkpoint, self.progress)
        report_news("advanced")

    def _show(self, measures: dict[str, torch.Tensor], validated: bool, pace: float) -> None:
        """Log a line of progress. `pace` is in seconds a step."""
        progress = self.progress
        if validated:
            latest = progress.history[-1]
        else:
            latest = {name: float(value) for name, value in measures.items()}
        figures = []
        for name, value in latest.items():
            if name.endswith("accuracy"):
                figures.append(f"{name} {value:.1%}")
            elif name.endswith("loss"):
                figures.append(f"{name} {value:.4f}")
        self._say(
            f"step {progress.step}/{self.task.steps}  {'  '.join(figures)}  "
            f"{self.task.batch_size / pace:.1f}/s  "
            f"{duration(pace * (self.task.steps - progress.step))} left"
        )

    def _say(self, message: str) -> None:
        """Log a message, from rank 0 alone."""
        if self.process.rank == 0:
            log.info(f"{self.name}: {message}")


def _seed(seed: int, process: Process) -> None:
    """Seed only the generator in use; `torch.manual_seed` visits every kind of device."""
    if process.hardware.is_gpu:
        torch.cuda.manual_seed(seed)
    else:
        torch.default_generator.manual_seed(seed)
