"""The training loop that every network shares."""

import math
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice

import torch

from speechmill.errors import SpeechmillError
from speechmill.files import write_csv
from speechmill.job import Job
from speechmill.machine import duration
from speechmill.models.file import save_model
from speechmill.seeds import stable_hash
from speechmill.training.batches import draws, in_batches, load, loader_workers
from speechmill.training.checkpoint import Checkpoint
from speechmill.training.step import Stepper
from speechmill.training.task import Batch, Example, Scores, Task
from speechmill.training.team import Member, run_team

HISTORY_ROWS = 100
VALIDATIONS = 10
MIN_STEPS_BETWEEN_VALIDATIONS = 20
SECONDS_BETWEEN_LINES = 10

MakeTask = Callable[[Job, Member], Task]


def train(job: Job, make_task: MakeTask, *, name: str, seed: int) -> None:
    """Train a task to its last step, resuming if that is possible, and save the best model."""
    run_team(job, partial(_train_as_member, make_task, name, seed))


def _train_as_member(make_task: MakeTask, name: str, seed: int, job: Job, member: Member) -> None:
    torch.manual_seed(stable_hash(seed, "weights"))
    Trainer(job, member, make_task(job, member), name=name, seed=seed).run()


class Trainer:
    def __init__(self, job: Job, member: Member, task: Task, *, name: str, seed: int) -> None:
        if task.batch_size < member.size:
            raise SpeechmillError(f"batch_size {task.batch_size} is less than {member.size} GPUs")
        self.job, self.member, self.task, self.name, self.seed = job, member, task, name, seed
        self.checkpoint = Checkpoint(job, name, task.files)
        self.progress = self.checkpoint.load()
        self.workers = loader_workers(member.hardware, member.threads)
        self.row_every = math.ceil(task.steps / HISTORY_ROWS)
        apart = max(MIN_STEPS_BETWEEN_VALIDATIONS, task.steps / VALIDATIONS)
        self.validate_every = self.row_every * math.ceil(apart / self.row_every)

    def run(self) -> None:
        if self.progress.step < self.task.steps:
            self._train()
        else:
            self._say("already trained with these settings and this data")
        if self.member.rank == 0:
            self._publish()

    def _train(self) -> None:
        task, member, progress = self.task, self.member, self.progress
        stepper = Stepper(task, member.hardware)
        if progress.step:
            task.network.load_state_dict(progress.weights)
            stepper.optimiser.load_state_dict(progress.optimiser)
        member.listen_for_signals()
        first = progress.step
        self._say(
            f"{f'resuming at step {first} of ' if first else ''}{task.steps} steps of "
            f"{task.batch_size} on {member.hardware}"
            f"{f', in {member.size} processes' if member.size > 1 else ''}"
        )
        stream = in_batches(
            draws(task.classes, seed=self.seed, start=first * task.batch_size), task.batch_size
        )
        shares = (b[member.rank :: member.size] for b in islice(stream, task.steps - first))
        started = saved = said = time.monotonic()
        pass_size = stepper.pass_size
        for batch in load(task.example, shares, member.hardware, workers=self.workers):
            if member.size > stepper.team_size:
                stepper.join_team(batch, member.size)
            _seed(stable_hash(self.seed, "step", progress.step, member.rank), member)
            measures = stepper.step(batch, progress.step)
            progress.step += 1
            if stepper.pass_size < pass_size:
                pass_size = stepper.pass_size
                self._say(f"GPU memory is short: accumulating {pass_size} example(s) at a time")
            validated = member.rank == 0 and self._record(measures, stepper)
            now = time.monotonic()
            if validated or now - said > SECONDS_BETWEEN_LINES:
                self._show(measures, validated, (now - started) / (progress.step - first))
                said = now
            stopping = member.told_to_stop() and progress.step < task.steps
            if member.rank == 0 and (
                stopping or now - saved > 60 * self.job.compute.checkpoint_minutes
            ):
                self._save(stepper)
                saved = time.monotonic()
            if stopping:
                raise SpeechmillError(
                    f"stopped by a signal at step {progress.step}; the next run resumes there"
                )

    def _record(self, measures: dict[str, torch.Tensor], stepper: Stepper) -> bool:
        """Keep the history, validating when it is time. Returns whether it was."""
        progress = self.progress
        for name, value in measures.items():
            progress.sums[name] = value + progress.sums.get(name, 0)
        last = progress.step == self.task.steps
        if progress.step % self.row_every and not last:
            return False
        steps = progress.step - (progress.history[-1]["step"] if progress.history else 0)
        row = {"step": progress.step, "rate": self.task.rate(progress.step - 1)}
        row |= {name: float(total) / steps for name, total in progress.sums.items()}
        progress.sums = {}
        progress.history.append(row)
        self._require(math.isfinite(row["loss"]))
        if progress.step % self.validate_every and not last:
            return False
        scores = self._validate(stepper.pass_size)
        self._require(math.isfinite(scores["loss"]))
        row |= {f"val_{name}": value for name, value in scores.items()}
        if not progress.best or _merit(scores) > _merit(progress.best):
            progress.best = scores | {"step": progress.step}
            weights = self.task.network.state_dict().items()
            progress.best_weights = {name: value.to("cpu", copy=True) for name, value in weights}
        return True

    def _validate(self, batch_size: int) -> Scores:
        hardware = self.member.hardware

        def batches(example: Callable[[int], Example], count: int) -> Iterator[Batch]:
            indices = in_batches(zip(range(count)), batch_size)
            workers = min(self.workers, count // batch_size // 4)  # starting one takes a while
            return load(example, indices, hardware, workers=workers)

        self.task.network.eval()
        with torch.no_grad():
            scores = self.task.validate(batches, hardware)
        self.task.network.train()
        return scores

    def _require(self, finite: bool) -> None:
        if not finite:
            raise SpeechmillError(
                f"the loss is not finite by step {self.progress.step}; lower learning_rate, "
                f"which is {self.task.learning_rate:g}"
            )

    def _save(self, stepper: Stepper) -> None:
        self._require(all(weight.isfinite().all() for weight in self.task.network.parameters()))
        self.progress.weights = self.task.network.state_dict()
        self.progress.optimiser = stepper.optimiser.state_dict()
        self.checkpoint.save(self.progress)

    def _publish(self) -> None:
        progress, layout = self.progress, self.job.layout
        # What is kept lets a rerun on unchanged data finish at once.
        progress.weights, progress.optimiser = {}, {}
        self.checkpoint.save(progress)
        self.checkpoint.remove_others()
        self.task.network.load_state_dict(progress.best_weights)
        with self.job.publishing(layout.model(self.name)) as draft:
            save_model(draft, self.task.model(progress.best))
        header = list(progress.history[-1])
        with self.job.publishing(layout.history(self.name)) as draft:
            rows = (
                [f"{row[key]:.7g}" if key in row else "" for key in header]
                for row in progress.history
            )
            write_csv(draft, header, rows)
        self._say(f"kept step {progress.best['step']:.0f}, the best on validation")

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
        if self.member.rank == 0:
            self.job.say(f"{self.name}: {message}")


def _merit(scores: Scores) -> tuple[float, float]:
    return scores.get("accuracy", 0), -scores["loss"]


def _seed(seed: int, member: Member) -> None:
    """Seed only the generator in use; `torch.manual_seed` visits every kind of device."""
    if member.hardware.is_gpu:
        torch.cuda.manual_seed(seed)
    else:
        torch.default_generator.manual_seed(seed)
