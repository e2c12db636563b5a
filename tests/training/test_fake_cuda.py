"""Every network on CUDA tensors that hold no numbers, to catch one left on the wrong device.

This needs no GPU. It says nothing of values, and autograd's own pass cannot run without one.
"""

import numpy as np
import pytest
import torch
from helpers import released_project, speech
from torch import nn
from torch._subclasses.fake_tensor import FakeTensor, FakeTensorMode
from torch.utils.data import default_collate

from speechmill.check.tasks import made_up_tasks
from speechmill.inference import classifier, denoiser, enhancer
from speechmill.inference.identifier import Identifier
from speechmill.networks.whisper.embedding import embeddings_of
from speechmill.networks.whisper.pretrained import language_token_model, load_encoder
from speechmill.training.hardware import Hardware
from speechmill.training.step import TrainStep

CUDA = Hardware(torch.device("cuda", 0), bfloat16=False, batch_size=4)
TASKS = [
    *(f"cnn, {preset}" for preset in ("compact", "online", "modern", "caffe")),
    *("tdnn", "whisper", "whisper, tuned", "phasen, light", "phasen, small", "phasen, published"),
]

pytestmark = pytest.mark.skipif(
    not torch.backends.cuda.is_built(), reason="needs a CUDA build of torch"
)


@pytest.fixture(scope="module")
def tasks(tmp_path_factory):
    return made_up_tasks(tmp_path_factory.mktemp("store"))


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    return released_project("0.2.0", tmp_path_factory.mktemp("release"))


@pytest.fixture
def fake(monkeypatch):
    """The mode, with stand-ins for what fake tensors cannot do."""

    def convert_all(module, convert, recurse=True):
        for layer in module.modules():
            for name, weight in layer.named_parameters(recurse=False):
                setattr(layer, name, nn.Parameter(convert(weight.detach()), weight.requires_grad))
            for name, buffer in layer.named_buffers(recurse=False):
                setattr(layer, name, convert(buffer))
        return module

    def numpy(tensor):
        assert tensor.device.type == "cpu", "only a tensor on the CPU becomes an array"
        return np.ones(tensor.shape, str(tensor.dtype).removeprefix("torch."))

    monkeypatch.setattr(nn.Module, "_apply", convert_all)
    monkeypatch.setattr(FakeTensor, "numpy", numpy)
    for name, value in (("__float__", 1.0), ("__int__", 100), ("__bool__", True)):
        monkeypatch.setattr(FakeTensor, name, lambda _, value=value: value)
    for module in (classifier, enhancer):
        monkeypatch.setattr(module, "choose_hardware", lambda _: CUDA)
    with torch.backends.cudnn.flags(enabled=False):  # whose LSTM asks the driver
        yield FakeTensorMode(allow_non_fake_inputs=True)


def test_a_tensor_that_was_left_on_the_cpu_is_noticed(fake):
    left = torch.ones(3)
    with fake, pytest.raises(RuntimeError, match=r"[Dd]evice"):
        torch.ones(3, device=CUDA.device) * left


def test_no_network_is_missing_here(tasks):
    assert list(tasks) == TASKS


@pytest.mark.parametrize("name", TASKS)
def test_a_training_step(tasks, fake, monkeypatch, name):
    def backward(loss):
        for weight in task.network.parameters():
            weight.grad = torch.ones_like(weight) if weight.requires_grad else None

    task = tasks[name](True)
    batch = default_collate([task.example(index, 0) for index in range(2)])
    monkeypatch.setattr(torch.autograd, "backward", backward)
    with fake:
        step = TrainStep(task, CUDA)
        measures = step({key: value.to(CUDA.device) for key, value in batch.items()}, 0)
    assert measures["loss"].is_cuda


@pytest.mark.parametrize("name", ["main", "augmented", "modern", "tdnn", "whisper", "own"])
def test_identifying(released, fake, monkeypatch, name):
    monkeypatch.chdir(released.folder)
    monkeypatch.syspath_prepend(released.folder)
    with fake:
        identifier = Identifier(f"results/models/{name}/model.pt", network="mine:make")
        answer = identifier.identify(speech(0), 16_000)
    assert identifier.on_gpu and answer.languages.keys() == {"English", "Finnish"}


def test_whispers_own_language_token(whisper_tiny, fake):
    model = language_token_model(whisper_tiny)
    with fake:
        verdict = classifier.Classifier(model, None).hear(speech(0))
    assert len(verdict.probabilities) == 99


def test_embedding(released, fake):
    [encoder] = released.output.glob("encoders/*.pt")
    clips = [(str(seconds), speech(0, seconds)) for seconds in (2, 3)]
    with fake:
        CUDA.freeze(whisper := load_encoder(encoder))
        embeddings = list(embeddings_of(whisper, CUDA, clips))
    assert [(own.device.type, len(own)) for own in embeddings] == [("cpu", 2)] * 2


def test_denoising(released, fake):
    with fake:
        model = denoiser.Denoiser(released.output / "models/phasen/model.pt")
        [enhanced] = model.denoise(speech(0, 0.1))
    assert model.on_gpu and len(enhanced) == 1600
