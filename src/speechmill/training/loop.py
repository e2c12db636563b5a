"""The training loop that every network shares."""

import logging
import math
import time
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from itertools import batched, islice
from pathlib import Path

import torch

from speechmill.runtime.errors import PassingTrouble, SpeechmillError
from speechmill.runtime.machine import duration
from speechmill.runtime.progress import report_news, report_share
from speechmill.runtime.seeds import stable_hash
from speechmill.training.batches import draws, load, loader_workers
from speechmill.training.checkpoint import Progress, load_checkpoint, save_checkpoint
from speechmill.training.distributed import Process
from speechmill.training.events import Events
from speechmill.training.hardware import Hardware
from speechmill.training.step import TrainStep
from speechmill.training.task import Batch, Batches, Example, Task

HISTORY_ROWS = 100
VALIDATIONS = 10
MIN_STEPS_BETWEEN_VALIDATIONS = 20
SECONDS_BETWEEN_LINES = 60


log = logging.getLogger(__name__)


class Trainer:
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
        self.task, self.process, self.name, self.seed = task, process, name, seed
        self.checkpoint, self.save_minutes = checkpoint, save_minutes
        self.progress = load_checkpoint(checkpoint)
        self.workers = loader_workers(process.hardware, process.threads)
        self.micro_batch = min(task.batch_size, task.cpu_micro_batch)  # until training finds out
        self.row_every = math.ceil(task.steps / HISTORY_ROWS)
        apart = max(MIN_STEPS_BETWEEN_VALIDATIONS, task.steps / VALIDATIONS)
        self.validate_every = self.row_every * math.ceil(apart / self.row_every)

    def run(self, events_folder: Path | None = None) -> Progress:
        """Train to the last step, from wherever the checkpoint stands."""
        progress = self.progress
        unfinished = progress.step == 0 or bool(progress.weights)
        folder = events_folder if self.process.rank == 0 else None
        with closing(Events(folder, progress.history)) as events:
            if unfinished:
                self._train(events)
            else:
                self._say("already trained with these settings and this data")
        if self.process.rank == 0:
            # What is kept lets a rerun on unchanged data finish at once.
            progress.weights, progress.optimiser = {}, {}
            save_checkpoint(self.checkpoint, progress)
            if unfinished:
                report_news("advanced")
            self._say(f"kept step {progress.best['step']:.0f}, the best on validation")
        return progress

    def _train(self, events: Events) -> None:
        task, process, progress = self.task, self.process, self.progress
        step = TrainStep(task, process.hardware)
        if progress.step:
            task.network.load_state_dict(progress.weights)
            step.optimiser.load_state_dict(progress.optimiser)
        process.listen_for_signals()
        first = progress.step
        self._say(
            f"{f'resuming at step {first} of ' if first else ''}{task.steps} steps of "
            f"{task.batch_size} on {process.hardware}"
            f"{f', in {process.world_size} processes' if process.world_size > 1 else ''}"
        )
        stream = batched(
            draws(task.classes, seed=self.seed, start=first * task.batch_size), task.batch_size
        )
        shares = (b[process.rank :: process.world_size] for b in islice(stream, task.steps - first))
        started = saved = said = time.monotonic()
        self.micro_batch = step.micro_batch
        self._validate(events)  # one that a signal cut short
        self._stop_if(self._owes_validation())
        for batch in load(task.example, shares, process.hardware, workers=self.workers):
            if process.world_size > step.world_size:
                step.distribute(batch, process.world_size)
            _seed(stable_hash(self.seed, "step", progress.step, process.rank), process)
            measures = step(batch, progress.step)
            progress.step += 1
            report_share((progress.step - first) / (task.steps - first))
            if (fits := step.micro_batch) < self.micro_batch:
                self.micro_batch = fits
                self._say(f"GPU memory is short: accumulating {fits} example(s) at a time")
            if process.rank == 0:
                self._record(measures, events)
            validated = self._validate(events)
            now = time.monotonic()
            if validated or now - said > SECONDS_BETWEEN_LINES:
                self._show(measures, validated, (now - started) / (progress.step - first))
                said = now
            work_left = progress.step < task.steps or self._owes_validation()
            stopping = process.told_to_stop() and work_left
            if process.rank == 0 and (stopping or now - saved > 60 * self.save_minutes):
                self._save(step)
                saved = time.monotonic()
            self._stop_if(stopping)

    def _record(self, measures: dict[str, torch.Tensor], events: Events) -> None:
        progress = self.progress
        for name, value in measures.items():
            progress.sums[name] = value + progress.sums.get(name, 0)
        if progress.step % self.row_every and progress.step < self.task.steps:
            return
        steps = progress.step - (progress.history[-1]["step"] if progress.history else 0)
        row = {"step": progress.step, "rate": self.task.rate(progress.step - 1)}
        row |= {name: float(total) / steps for name, total in progress.sums.items()}
        progress.sums = {}
        progress.history.append(row)
        self._require(math.isfinite(row["loss"]))
        events.add(row)

    def _owes_validation(self) -> bool:
        step, row = self.progress.step, (self.progress.history or [{}])[-1]
        due = step % self.validate_every == 0 or step == self.task.steps
        return due and self.process.rank == 0 and row.get("step") == step and "val_loss" not in row

    def _validate(self, events: Events) -> bool:
        """If it is time, and no signal comes: SLURM would not wait. Returns whether it was done."""
        progress, scores = self.progress, {}
        with suppress(PassingTrouble):
            scores = self.validating(self.task.validate) if self._owes_validation() else {}
        if not scores:
            return False
        self._require(math.isfinite(scores["loss"]))
        progress.history[-1] |= (named := {f"val_{name}": value for name, value in scores.items()})
        events.add(named | {"step": progress.step})
        if not progress.best or self.task.merit(scores) > self.task.merit(progress.best):
            progress.best = scores | {"step": progress.step}
            weights = self.task.network.state_dict().items()
            progress.best_weights = {name: value.to("cpu", copy=True) for name, value in weights}
        return True

    def validating[Result](self, measure: Callable[[Batches, Hardware], Result]) -> Result:
        """What one of the task's methods makes of the validation data."""
        hardware, size = self.process.hardware, self.micro_batch

        def batches(example: Callable[[int], Example], count: int) -> Iterator[Batch]:
            workers = min(self.workers, count // size // 4)  # starting one takes a while
            for batch in load(example, batched(zip(range(count)), size), hardware, workers=workers):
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

    def _require(self, finite: bool) -> None:
        if not finite:
            raise SpeechmillError(
                f"the loss is not finite by step {self.progress.step}; lower learning_rate, "
                f"which is {self.task.learning_rate:g}"
            )

    def _save(self, step: TrainStep) -> None:
        self._require(all(weight.isfinite().all() for weight in self.task.network.parameters()))
        self.progress.weights = self.task.network.state_dict()
        self.progress.optimiser = step.optimiser.state_dict()
        save_checkpoint(self.checkpoint, self.progress)
        report_news("advanced")

    def _show(self, measures: dict[str, torch.Tensor], validated: bool, pace: float) -> None:
        progress = self.progress
        latest = progress.history[-1] if validated else {k: float(v) for k, v in measures.items()}
        figures = "  ".join(
            f"{name} {value:.1%}" if name.endswith("accuracy") else f"{name} {value:.4f}"
            for name, value in latest.items()
            if name.endswith(("loss", "accuracy"))
        )
        self._say(
            f"step {progress.step}/{self.task.steps}  {figures}  "
            f"{self.task.batch_size / pace:.1f}/s  "
            f"{duration(pace * (self.task.steps - progress.step))} left"
        )

    def _say(self, message: str) -> None:
        if self.process.rank == 0:
            log.info(f"{self.name}: {message}")


def _seed(seed: int, process: Process) -> None:
    """Seed only the generator in use; `torch.manual_seed` visits every kind of device."""
    if process.hardware.is_gpu:
        torch.cuda.manual_seed(seed)
    else:
        torch.default_generator.manual_seed(seed)
