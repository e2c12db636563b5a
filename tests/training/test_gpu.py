"""What a GPU needs of us, as far as a CPU can show it. `speechmill check` does the rest."""

import os
import re
import signal
from copy import deepcopy
from dataclasses import replace

import numpy as np
import pytest
import torch
from helpers import (
    REPOSITORY,
    jobs_in,
    made_up_encoder,
    released_project,
    save,
    speech,
    speechmill,
    wait_for,
)
from torch import nn
from torch.nn.utils.rnn import pack_padded_sequence
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils.data import default_collate

from speechmill.check.agreement import agreements
from speechmill.check.tasks import made_up_tasks
from speechmill.config.settings import ComputeSettings
from speechmill.inference.opening import open_listener
from speechmill.networks.phasen.module import PRESETS, Phasen
from speechmill.networks.whisper.embedding import embeddings_of
from speechmill.networks.whisper.pretrained import pretrained_whisper
from speechmill.runtime import machine
from speechmill.training.hardware import Hardware
from speechmill.training.step import TrainStep

CPU = Hardware(torch.device("cpu"), bfloat16=False)
without_gpu = pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine with no GPU")


@pytest.fixture(scope="module")
def tasks(tmp_path_factory):
    return made_up_tasks(tmp_path_factory.mktemp("store"))


class Recurrent(nn.Module):
    as_written = True

    def __init__(self, kind):
        super().__init__()
        self.before, self.layer = nn.Linear(4, 4), kind(4, 4)

    def forward(self, x):
        state = self.before(x[:1])
        packed = pack_padded_sequence(self.before(x), [5, 3])
        return self.layer(packed, hx=(state, state) if self.layer.mode == "LSTM" else state)[0].data


@pytest.mark.parametrize("kind", [nn.LSTM, nn.GRU, nn.RNN])
@pytest.mark.parametrize("prepare", [CPU.place, CPU.freeze])
def test_a_users_recurrent_layer_is_kept_out_of_float16(kind, prepare):
    prepare(network := Recurrent(kind))
    network = deepcopy(network)
    with torch.autocast("cpu", torch.float16):  # which is what CUDA does to these layers
        output = network(torch.randn(5, 2, 4))
    (1e-10 * output.sum()).backward()
    assert output.dtype == torch.float32 and network.layer.weight_hh_l0.grad.all()


def test_so_is_phasens():
    network, kinds = CPU.place(Phasen(**PRESETS["small"])), []
    network.recurrent.register_forward_hook(lambda _, inputs, out: kinds.append(out[0].dtype))
    with torch.autocast("cpu", torch.float16):
        network(torch.randn(1, 2, 5, 257))
    assert kinds == [torch.float32]


class Waits(TorchDispatchMode):
    """Notes what would make a GPU's host wait: reading a value, or sending one."""

    def __init__(self):
        super().__init__()
        self.found = []

    def __torch_dispatch__(self, operation, types, arguments=(), named=None):
        waits = {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape}
        if waits & {*operation.tags}:
            self.found.append(operation)
        return operation(*arguments, **named or {})


@pytest.mark.parametrize(
    "name", ["cnn, compact", "cnn, online", "cnn, modern", "tdnn", "phasen, small"]
)
def test_a_training_step_never_waits_for_the_device(tasks, name):
    task = tasks[name](True)
    batch = default_collate([task.example(index, 0) for index in range(2)])
    step = TrainStep(task, CPU)
    with Waits() as waits:
        step(batch, 0)
    assert waits.found == []


def test_embeddings_are_the_same_in_a_batch_of_any_lengths(tmp_path):
    whisper = pretrained_whisper(made_up_encoder(tmp_path, depth=3))
    clips = [(str(n), speech(n, seconds)) for n, seconds in enumerate([0.5, 4.03, 35, 2, 9])]
    passes = []
    alone = torch.stack([*embeddings_of(whisper, CPU, clips)])
    whisper.encoder.register_forward_hook(lambda *_: passes.append(1))
    together = torch.stack([*embeddings_of(whisper, replace(CPU, batch_size=3), clips)])
    assert torch.allclose(alone, together, atol=1e-5) and len(passes) == 4


@pytest.mark.parametrize("name", ["augmented", "tdnn"])
def test_predictions_are_the_same_in_batches(finished, name):
    compute = ComputeSettings("cpu", "float32")
    classifier, sizes = open_listener(finished.output / f"models/{name}/model.pt", compute), []
    sounds = [speech(n, 1 + n, pitch=100 + 40 * n) for n in range(5)]
    clips = [(torch.from_numpy(classifier.inputs(own)), len(own)) for own in sounds]
    alone = [classifier.predict(own) for own in sounds]
    classifier.hardware = replace(classifier.hardware, batch_size=4)
    classifier.model.network.register_forward_hook(lambda _, __, out: sizes.append(len(out)))
    for one, batched in zip(alone, classifier.verdicts(clips), strict=True):
        assert np.allclose(one.probabilities, batched.probabilities, atol=1e-5)
        assert one.confidence == pytest.approx(batched.confidence, abs=1e-5)
    assert max(sizes) == 4


@pytest.mark.parametrize("name", ["whisper", "augmented", "tdnn"])
def test_windows_of_several_files_get_the_same_verdicts_together(tmp_path, name):
    model = released_project("0.2.0", tmp_path).output / f"models/{name}/model.pt"
    classifier, sizes = open_listener(model, ComputeSettings("cpu", "float32")), []
    sounds = [speech(n, 0.6 + n % 3, classifier.frontend.rate, 100 + 40 * n) for n in range(5)]
    alone = [classifier.predict(own) for own in sounds]
    classifier.hardware = replace(classifier.hardware, batch_size=64)
    network = getattr(classifier.model.network, "encoder", classifier.model.network)
    network.register_forward_hook(lambda _, given, __: sizes.append(len(given[0])))
    for one, batched in zip(alone, classifier.predict_each(sounds), strict=True):
        assert np.allclose(one.probabilities, batched.probabilities, atol=1e-5)
        assert one.confidence == pytest.approx(batched.confidence, abs=1e-4)
    assert sizes == [5 * classifier.frontend.views]


@pytest.mark.parametrize(
    ("visible", "cards"),
    [
        (None, ["0", "1", "2"]),
        ("2, GPU-ab", ["2", "GPU-ab"]),
        ("", []),
        ("-1", []),
        ("NoDevFiles", []),
    ],
)
def test_the_gpus_that_may_be_used(tmp_path, monkeypatch, visible, cards):
    for name in ("nvidia0", "nvidia1", "nvidia4", "nvidiactl"):
        (tmp_path / name).touch()
    monkeypatch.setattr(machine, "GPU_FILES", machine.GPU_FILES.replace("/dev", str(tmp_path)))
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible or "")
    if visible is None:
        monkeypatch.delenv("CUDA_VISIBLE_DEVICES")
    assert machine.gpu_cards() == cards


@without_gpu
def test_local_jobs_get_a_gpu_each_and_stop_if_they_cannot_use_it(project):
    project.with_corpus().configure(train=["tdnn", "again"], models={"again": {"network": "tdnn"}})
    project.run("prepare")
    project.wrapped("import speechmill.runtime.machine as m\nm.gpu_devices = lambda: ['3', '5']")
    printed = project.run(
        "train", "-p", "--retries", "2", "--set-threads", "train_model=1", fails=True
    )
    assert sorted(set(re.findall(r"CUDA_VISIBLE_DEVICES=(\d)", printed))) == ["3", "5"]
    assert "cannot use the GPU" in project.log("train/again") and "restart" not in printed


def test_enhancing_is_one_job_a_version_and_several_nodes_need_gres(project):
    for number, speaker in enumerate("aabbcc"):
        save(project.folder / f"clean/{speaker}_{number}.wav", speech(number))
    project.configure(
        shards=5, enhancement={"clean": "clean", "noise": str(REPOSITORY / "demo/noise")}
    )
    jobs = jobs_in(project.run("enhance", "-n"))
    enhancing = {job for job in jobs if "enhance_clips" in job}
    assert enhancing == {"enhance_clips enhanced", "enhance_clips from_clean"}
    both = ["train_enhancer:gpu=4", "train_enhancer:nodes=2"]
    assert "`gres`" in project.refusal("enhance", "-n", "--set-resources", *both)


def test_a_sigterm_for_snakemake_alone_saves_a_checkpoint(project):
    project.with_corpus().configure(train=["tdnn"], models={"tdnn": {"width": 16, "steps": 10**6}})
    run = project.start("train")
    wait_for(lambda: "steps of" in project.log("train/tdnn"))
    os.kill(run.pid, signal.SIGTERM)
    assert "stopped by a signal at step" in run.communicate(timeout=600)[0]
    assert len([*project.output.glob("models/tdnn/checkpoints/*/latest.pt")]) == 1


def test_check_notices_gradients_that_pass_through_float16(tasks):
    torch.manual_seed(0)
    task, coarse = tasks["phasen, small"](True), replace(CPU, bfloat16=True)
    assert [own.is_close for own in agreements(task, coarse)] == [True, True]

    def as_cudnn_would(layer, inputs, output):
        if torch.is_autocast_enabled("cpu"):
            return output[0].half().float(), output[1]

    task.network.recurrent.register_forward_hook(as_cudnn_would)
    exact, found = agreements(task, coarse)
    assert exact.is_close and not found.is_close and found.gradient_error > 0.99


@without_gpu
def test_check_names_the_cause_when_there_is_no_gpu_to_use():
    done = speechmill("check", "--device", "cuda")
    assert done.returncode == 1 and "torch 2." in done.stdout
    assert done.stderr.count("\n") == 1 and "cannot use the GPU" in done.stderr


@pytest.mark.slow
def test_check_tries_every_network(tasks):
    done = speechmill("check")
    assert done.returncode == 0 and "fit to train" in done.stdout, done.stdout + done.stderr
    for name in tasks:
        assert float(re.search(rf"^{name} .* ([\d.]+)$", done.stdout, re.MULTILINE)[1]) > 0
