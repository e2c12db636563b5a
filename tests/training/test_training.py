import json
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from collections import Counter
from dataclasses import replace
from itertools import batched, islice

import psutil
import pytest
import torch
import yaml
from helpers import jobs_in, rows, save, speech, wait_for
from torch.utils.data import default_collate, get_worker_info

from speechmill.config.loading import load_config
from speechmill.corpus.clips import Clip
from speechmill.networks.file import load_model
from speechmill.networks.recipes import recipe_for
from speechmill.runtime.errors import SpeechmillError
from speechmill.runtime.files import read_lines, read_rows
from speechmill.training.batches import draws, load
from speechmill.training.checkpoint import load_checkpoint
from speechmill.training.data import LanguageData
from speechmill.training.distributed import Process
from speechmill.training.hardware import Hardware
from speechmill.training.loop import Trainer
from speechmill.training.step import TrainStep

CPU = Hardware(torch.device("cpu"), bfloat16=False)
MODEL = "results/models/tdnn/model.pt"
TWO = ["--set-resources", "train_model:gpu=2"]
TDNN = {"steps": 300, "batch_size": 5, "width": 16, "crop_seconds": 1}


def cnn_task(project, name, **changes):
    values = yaml.safe_load((project.folder / "config.yaml").read_text())
    config = load_config({key: values[key] for key in ("audio", "augment", "models")})
    network, frontend, output = (
        replace(config.models[name], **changes),
        config.frontend(name),
        project.output,
    )
    start = network.start_from and output / f"models/{network.start_from}/model.pt"
    clips, labels = read_rows(output / "clips.csv", Clip), read_lines(output / "splits/labels.txt")
    stores = sorted(output.glob(f"lmdb/{frontend.store}/*"))
    torch.manual_seed(0)
    return recipe_for(network, LanguageData(clips, labels, stores, frontend, start))


def batch_of(task, size):
    return default_collate([task.example(index, 0) for index in range(size)])


def weights(project):
    return load_model(project.folder / MODEL).network.state_dict()


def same(first, second):
    return all(first[name].equal(second[name]) for name in first)


@pytest.fixture
def tdnn(project):
    return project.with_corpus().configure(shards=1, train=["tdnn"], models={"tdnn": TDNN})


def interrupt(project, how, *arguments):
    """Signal the training job once it has saved or validated."""
    (project.output / "logs/train/tdnn.log").unlink(missing_ok=True)
    run = project.start(MODEL, *arguments)
    wait_for(lambda: "val_loss" in project.log("train/tdnn"))
    os.kill(project.process_of("torchrun" if arguments else "train_model"), how)
    printed = run.communicate()[0]
    assert run.returncode and not (project.folder / MODEL).exists()
    return printed


@pytest.mark.parametrize("name", ["main", "augmented"])
def test_the_caffe_solvers_follow_their_formulas(finished, name):
    task = cnn_task(finished, name, preset="caffe", start_from=None)
    train_step, batch = TrainStep(task, CPU), batch_of(task, 2)
    layers = [15, 12, 9, 4, 2, 1, 1, 1, 1] if name == "main" else [1] * 9
    multipliers = [layer * factor for layer in layers for factor in (1, 2)]
    parameters = list(task.network.parameters())
    updates = [0] * len(parameters)
    for step in (0, 1, 5000):
        before = [parameter.detach().double() for parameter in parameters]
        train_step(batch, step)
        for at, parameter in enumerate(parameters):
            gradient = parameter.grad.double()
            if name == "main":  # AdaDelta with rho 0 remembers only the last update
                updates[at] = gradient * ((updates[at] ** 2 + 1e-8) / (gradient**2 + 1e-8)).sqrt()
                change = 0.01 * multipliers[at] * updates[at]
            else:
                change = 0.01 * (1 + 0.0003 * step) ** -0.9 * multipliers[at] * gradient
            assert change.abs().max() > 2e-7
            assert torch.allclose(before[at] - parameter, change, rtol=1e-3, atol=2e-8)


def test_augmented_starts_from_main(finished):
    main = load_model(finished.output / "models/main/model.pt").network
    assert same(cnn_task(finished, "augmented").network.state_dict(), main.state_dict())


def test_running_out_of_memory_splits_the_batch_and_gives_the_same_gradients(finished):
    def gradients(room):
        task = cnn_task(finished, "main", preset="caffe", dropout=0, batch_size=5)

        def run_out(_, inputs):
            if len(inputs[0]) > room:
                raise torch.OutOfMemoryError

        task.network.dense.register_forward_pre_hook(run_out)
        TrainStep(task, CPU)(batch_of(task, 5), 0)
        return torch.cat([parameter.grad.flatten() for parameter in task.network.parameters()])

    assert torch.allclose(gradients(2), gradients(5), atol=1e-5)
    with pytest.raises(SpeechmillError, match="out of GPU memory with 1 example"):
        gradients(0)


def test_the_sampler_balances_classes_and_can_start_anywhere():
    classes = [0] * 3 + [1] * 17
    stream = list(islice(draws(classes, seed=1), 400))
    assert Counter(classes[index] for index, _ in stream) == {0: 200, 1: 200}
    assert {index for index, _ in stream} == set(range(20))
    assert list(islice(draws(classes, seed=1, start=33), 50)) == stream[33:83]


def test_loader_workers_give_the_same_batches_and_outlive_sigterm(finished):
    task = cnn_task(finished, "augmented")

    def example(index, seed):
        if get_worker_info():
            os.kill(os.getpid(), signal.SIGTERM)
        return task.example(index, seed)

    def pictures(workers):
        batches = batched(islice(draws(task.classes, seed=0), 12), 3)
        return torch.cat([batch["input"] for batch in load(example, batches, CPU, workers=workers)])

    # Some libraries start a thread in every forked process, and any thread may get the signal.
    at_fork = [lambda: threading.Thread(target=time.sleep, args=[600], daemon=True).start()]
    os.register_at_fork(after_in_child=lambda: [start() for start in at_fork])
    try:
        assert pictures(0).equal(pictures(2))
    finally:
        at_fork.clear()


def test_a_process_can_end_while_its_loader_has_workers():
    script = """if True:
        import itertools, torch
        from speechmill.training.batches import load
        from speechmill.training.hardware import Hardware
        cpu = Hardware(torch.device("cpu"), False)
        batches = load(lambda n: {"n": n}, itertools.repeat([(1,)]), cpu, workers=2)
        next(batches)
        raise SystemExit(3)
    """
    assert subprocess.run([sys.executable, "-c", script], timeout=300).returncode == 3


def test_training_learns_shows_progress_and_keeps_its_best(finished):
    printed = (finished.folder / "printed.txt").read_text()
    assert "tdnn: step 60/60" in printed and " left" in printed
    folder = finished.output / "models/tdnn"
    validated = [row for row in rows(folder / "history.csv") if row["val_loss"]]
    best = min(validated, key=lambda row: float(row["val_loss"]))
    assert f"tdnn: kept the weights of step {best['step']}\n" in printed
    metrics = json.loads((folder / "metrics.json").read_text())
    assert metrics["val"]["accuracy"] == float(best["val_accuracy"]) == 1
    assert (folder / "curves.png").stat().st_size > 5000


def test_an_interrupted_run_ends_with_the_unbroken_runs_weights(tdnn):
    tdnn.run(MODEL)
    unbroken, history = weights(tdnn), rows(tdnn.output / "models/tdnn/history.csv")
    shutil.rmtree(tdnn.output / "models")
    assert "stopped by a signal at step" in interrupt(tdnn, signal.SIGTERM)
    tdnn.configure(compute={"checkpoint_minutes": 0.001})
    assert "resuming at step" in interrupt(tdnn, signal.SIGKILL)
    assert "resuming at step" in tdnn.run(MODEL)
    assert same(weights(tdnn), unbroken)
    assert rows(tdnn.output / "models/tdnn/history.csv") == history


def test_a_checkpoint_from_other_settings_or_data_is_not_resumed(tdnn):
    interrupt(tdnn, signal.SIGTERM)
    tdnn.configure(models={"tdnn": {"learning_rate": 0.002}})
    assert "resuming" not in interrupt(tdnn, signal.SIGTERM)
    clip = tdnn.folder / "audio/clip0.wav"
    clip.write_bytes(clip.read_bytes()[:1000] + bytes(200) + clip.read_bytes()[1200:])
    assert "resuming" not in tdnn.run(MODEL)


def test_two_processes_share_the_training_and_resume_together(tdnn):
    tdnn.configure(compute={"device": "cpu"}, models={"tdnn": {"steps": 150}})
    assert "in 2 processes" in tdnn.run(MODEL, *TWO)
    unbroken = weights(tdnn)
    assert rows(tdnn.output / "models/tdnn/history.csv")[-1]["val_accuracy"] == "1"
    shutil.rmtree(tdnn.output / "models")
    interrupt(tdnn, signal.SIGTERM, *TWO)
    assert "resuming at step" in tdnn.run(MODEL, *TWO)
    assert same(weights(tdnn), unbroken)


def test_a_stopped_training_resumes_after_changes_that_leave_its_data_alone(tdnn):
    def table(spelling):
        labels = tdnn.labels().items()
        lines = (f"{file},{label},{spelling}{n // 4}" for n, (file, label) in enumerate(labels))
        (tdnn.folder / "labels.csv").write_text("\n".join(["file,language,speaker", *lines]))

    table("speaker")
    interrupt(tdnn, signal.SIGTERM)
    table("Talker ")
    save(tdnn.folder / "tests/clip0.wav", speech(90))  # named as a training clip is
    assert "resuming at step" in tdnn.configure(corpus={"test_audio": "tests"}).run(MODEL)


def test_one_ranks_failure_ends_the_job_at_once(tdnn):
    run = tdnn.configure(compute={"device": "cpu"}, models={"tdnn": {"steps": 10**6}}).start(
        MODEL, *TWO
    )
    wait_for(lambda: "in 2 processes" in tdnn.log("train/tdnn"))
    [launcher] = [
        p for p in psutil.Process(run.pid).children(recursive=True) if "torchrun" in p.cmdline()[1]
    ]
    next(rank for rank in launcher.children() if rank.environ()["RANK"] == "1").kill()
    assert "Traceback" not in run.communicate(timeout=600)[0] and run.returncode


def test_gradients_from_two_processes_equal_one_processs(finished, tmp_path):
    """With plain SGD, one step moves each weight by its gradient. The shares are 3 and 2."""
    project = finished.copy_to(tmp_path / "copy")
    plain = {"preset": "caffe", "dropout": 0, "steps": 1, "batch_size": 5, "learning_rate": 1}
    project.configure(compute={"device": "cpu", "precision": "float32"})
    project.configure(models={"augmented": plain | {"start_from": None}})
    model, weights = "results/models/augmented/model.pt", []
    for flags in ([], TWO):
        assert ("in 2 processes" in project.run(model, "--force", *flags)) == bool(flags)
        weights.append(load_model(project.folder / model).network.state_dict())
    biases = [name for name in weights[0] if name.endswith("bias")]  # they start from zero
    for name in weights[0]:
        assert torch.allclose(weights[0][name], weights[1][name], rtol=1e-4, atol=1e-6), name
    assert min(weights[0][name].abs().max() for name in biases) > 1e-4


def test_a_loss_that_is_not_finite_stops_with_advice(tdnn):
    tdnn.configure(models={"tdnn": {"learning_rate": 1e30}})
    assert "not finite" in (line := tdnn.refusal(MODEL)) and "lower learning_rate" in line
    assert not (tdnn.folder / MODEL).exists()


def test_online_mode_writes_no_png_and_shows_the_stored_views(finished, project):
    project.with_corpus().configure(augment={"mode": "online"}, train=["augmented"])
    project.configure(models={"augmented": {"start_from": None}})
    assert not any(
        job.startswith(("convert", "spectro")) for job in jobs_in(project.run("predict"))
    )
    assert not [*project.output.glob("png"), *project.output.glob("wav")]
    stored = cnn_task(finished, "augmented", start_from=None)
    online = cnn_task(project, "augmented")
    pictures = [task.inputs(default_collate([task.val_example(0, 1)])) for task in (stored, online)]
    assert (pictures[0] == pictures[1]).float().mean() > 0.995
    assert len({online.example(0, seed)["destinations"][100] for seed in range(30)}) == 30


@pytest.mark.parametrize("cut_at", [20, 40])
def test_a_signal_does_not_wait_for_a_validation_which_is_made_up_for(finished, tmp_path, cut_at):
    def train(checkpoint, cut_at=None):
        task, process = cnn_task(finished, "main", steps=40), Process(CPU)
        process.listen_for_signals = lambda: None
        trainer, example = (
            Trainer(task, process, tmp_path / checkpoint, 10, "", 0),
            task.val_example,
        )

        def signalling(*arguments):
            process.signalled = trainer.progress.step == cut_at
            return example(*arguments)

        task.val_example = signalling
        return trainer.run()

    with pytest.raises(SpeechmillError, match=f"signal at step {cut_at}"):
        train("cut", cut_at)
    assert "val_loss" not in load_checkpoint(tmp_path / "cut").history[-1]
    resumed, unbroken = train("cut"), train("whole")
    assert resumed.history == unbroken.history and same(resumed.best_weights, unbroken.best_weights)
