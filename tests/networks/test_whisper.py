import re
import shutil
import weakref
from dataclasses import replace

import numpy as np
import pytest
import torch
from helpers import LABELS, REPOSITORY, jobs_in, made_up_encoder, save, speech, spoken

from speechmill.config.settings import AudioSettings, ComputeSettings, Frontend
from speechmill.corpus.languages import NAMES
from speechmill.inference.identifier import Identifier
from speechmill.networks.file import load_model, save_model
from speechmill.networks.whisper.embedding import embeddings_of
from speechmill.networks.whisper.module import Whisper, log_mel
from speechmill.networks.whisper.pretrained import (
    language_token_model,
    load_encoder,
    pretrained_whisper,
    save_encoder,
)
from speechmill.networks.whisper.published import pinned
from speechmill.runtime.errors import SpeechmillError
from speechmill.training.hardware import Hardware, choose_hardware
from speechmill.training.int8 import Int8Linear, has_int8
from speechmill.training.task import Model

CPU = Hardware(torch.device("cpu"), bfloat16=False)


def test_our_encoder_is_hugging_faces(whisper_tiny):
    from transformers import WhisperFeatureExtractor, WhisperModel

    samples, ours = speech(0, 30), pretrained_whisper(whisper_tiny).eval()
    theirs = WhisperModel.from_pretrained(whisper_tiny).encoder
    features = WhisperFeatureExtractor()(samples / 32768, sampling_rate=16_000, return_tensors="pt")
    with torch.no_grad():
        last = ours.encoder(ours.encoder.tokens(log_mel(ours.mel(torch.tensor(samples)[None]))))[-1]
        expected = theirs(features.input_features).last_hidden_state
        assert (theirs.layer_norm(last) - expected).abs().mean() < 1e-3


def test_our_language_token_is_hugging_faces(whisper_tiny):
    from transformers import WhisperFeatureExtractor, WhisperForConditionalGeneration

    samples, ours = spoken("m1", 0, 30), language_token_model(whisper_tiny)
    theirs = WhisperForConditionalGeneration.from_pretrained(whisper_tiny)
    features = WhisperFeatureExtractor()(samples / 32768, sampling_rate=16_000, return_tensors="pt")
    start = torch.tensor([[theirs.config.decoder_start_token_id]])
    tokens = [theirs.generation_config.lang_to_id[f"<|{code}|>"] for code in list(NAMES)[:99]]
    with torch.no_grad():
        expected = theirs(features.input_features, decoder_input_ids=start).logits[0, 0, tokens]
        assert (ours.network(torch.tensor(samples)[None])[0] - expected).abs().max() < 0.02
    assert ours.labels == list(NAMES.values())[:99] and ours.origin == pinned(whisper_tiny)


def test_whisper_identifies_by_its_name_or_from_a_folder(whisper_tiny, tmp_path, monkeypatch):
    from huggingface_hub import hf_hub_download

    for name in ("config.json", "model.safetensors"):
        (tmp_path / name).symlink_to(hf_hub_download(whisper_tiny, name))
    file = REPOSITORY / "demo/testingdata/david_0.mp3"
    answer = Identifier(whisper_tiny).identify(file)
    assert answer == Identifier(tmp_path).identify(file) and answer.language == "English"
    assert answer.confidence == pytest.approx(answer.languages["English"])
    assert Identifier(tmp_path, threshold=1.1).identify(file).problem == "unknown language"
    other = Identifier(tmp_path, languages="FI, polish").identify(file)
    assert other.languages.keys() == {"Finnish", "Polish"} and other.language is None

    monkeypatch.chdir(tmp_path)
    made_up_encoder(tmp_path / "results")
    for source, message in [
        ("results", "not a multilingual Whisper"),
        ("results/model", "No such file"),  # a mistyped path is not looked for on the hub
        ("other/model.pt", "No such file"),
    ]:
        with pytest.raises(SpeechmillError, match=message):
            Identifier(source)


def test_a_folder_that_holds_no_whisper_is_named(tmp_path):
    with pytest.raises(SpeechmillError, match=f"encoder from {tmp_path} .*config.json"):
        pretrained_whisper(str(tmp_path))


def test_sharded_weights_are_the_same_encoder(tmp_path):
    whole, sharded = (
        pretrained_whisper(made_up_encoder(tmp_path / str(n), files=n)).encoder.state_dict()
        for n in (1, 3)
    )
    assert all(whole[name].equal(sharded[name]) for name in whole)
    (tmp_path / "3/model-1.safetensors").unlink()
    with pytest.raises(SpeechmillError, match=r"model-1\.safetensors"):
        pretrained_whisper(str(tmp_path / "3"))


def test_audio_past_30_seconds_counts_as_much_as_the_rest(tmp_path):
    whisper = pretrained_whisper(made_up_encoder(tmp_path))
    low, high = speech(0, 30), speech(1, 30, pitch=300)
    first, second, both = (
        next(embeddings_of(whisper, CPU, [("clip", samples)]))[0]
        for samples in (low, high, np.concatenate([low, high]))
    )
    assert (both - (first + second) / 2).norm() < 0.05 * (first - second).norm()


def test_only_the_layers_that_are_pooled_are_kept(tmp_path):
    encoder, outputs, alive = pretrained_whisper(made_up_encoder(tmp_path, depth=9)).encoder, [], []

    def note(layer, inputs, output):
        outputs.append(weakref.ref(output))
        alive.append(sum(own() is not None for own in outputs))

    for layer in encoder.layers:
        layer.register_forward_hook(note)
    with torch.no_grad():
        assert len(encoder(torch.ones(1, 5, 16))) == 3
    assert len(outputs) == 8 and max(alive) == 4


def test_whisper_small_hears_half_the_tokens_of_long_speech_and_of_pieces(tmp_path):
    whisper, counts = pretrained_whisper(made_up_encoder(tmp_path, depth=12)), []
    whisper.encoder.register_forward_hook(lambda _, given, __: counts.append(given[0].shape[1]))
    clips = [("a", speech(0, seconds)) for seconds in (1, 5, 5.02, 10)]
    alone = torch.stack([*embeddings_of(whisper, CPU, clips)])
    assert counts[::2] == [50, 250, 126, 250] and counts[1] == 25
    assert len(whisper.encoder.layers) == 9
    together = torch.stack([*embeddings_of(whisper, replace(CPU, batch_size=4), clips)])
    assert torch.allclose(alone, together, atol=1e-5)


@pytest.mark.parametrize("thins", [False, True])
def test_a_stored_encoder_and_a_model_keep_their_own_way_of_hearing(tmp_path, thins):
    sizes = {"bands": 80, "width": 16, "heads": 2, "depth": 9 if thins else 10}
    made = Whisper(classes=2, **sizes, thins=thins)
    made.encoder.embed_positions["weight"].data.normal_()
    save_encoder(tmp_path / "encoder.pt", made)
    frontend = Frontend("embedding", AudioSettings())
    save_model(tmp_path / "model.pt", "whisper", Model(made, frontend, LABELS))
    clips = [("a", speech(0, 8))]
    [wanted] = embeddings_of(made, CPU, clips)
    for opened in (
        load_encoder(tmp_path / "encoder.pt"),
        pretrained_whisper(str(tmp_path / "model.pt")),
    ):
        assert next(embeddings_of(opened, CPU, clips)).equal(wanted)
    made.thins = not thins
    assert not next(embeddings_of(made, CPU, clips)).allclose(wanted, atol=1e-3)


@pytest.mark.skipif(not has_int8(), reason="needs onnxruntime, and a CPU with AVX2")
def test_int8_layers_are_close_for_loud_quiet_and_silent_tokens():
    torch.manual_seed(0)
    layer = torch.nn.Linear(768, 40).requires_grad_(False)
    layer.weight[0] = 0.1  # with a constant token, its products are the largest that can occur
    tokens = torch.randn(2, 3, 768) * torch.tensor([1e3, 1, 1e-2])[:, None]
    tokens[1, 0], tokens[1, 1] = 0, 1
    wanted, found = layer(tokens), Int8Linear(layer)(tokens)
    errors = (found - wanted).norm(dim=2)
    assert (errors <= 0.02 * (wanted - layer.bias).norm(dim=2)).all()


@pytest.mark.skipif(not has_int8(), reason="needs onnxruntime, and a CPU with AVX2")
def test_only_a_wide_encoder_is_frozen_in_int8_and_not_if_float32_is_asked_for():
    for width, replaced in ((384, 0), (768, 6)):
        whisper = Whisper(classes=2, bands=80, width=width, heads=6, depth=1)
        whisper.encoder.embed_positions["weight"].data.normal_()
        [wanted] = embeddings_of(whisper, CPU, [("a", speech(0))])
        replace(CPU, int8=True).freeze(whisper)
        [found] = embeddings_of(whisper, CPU, [("a", speech(0))])
        assert sum(isinstance(layer, Int8Linear) for layer in whisper.modules()) == replaced
        assert (found - wanted).norm() < 0.02 * wanted.norm()
    automatic = choose_hardware(ComputeSettings("cpu"))
    assert automatic.int8 != automatic.bfloat16
    assert not choose_hardware(ComputeSettings("cpu", "float32")).int8


def test_a_revision_can_be_named(whisper_tiny):
    commit = pinned(whisper_tiny)
    assert re.fullmatch(f"{whisper_tiny}@[0-9a-f]{{40}}", commit) and pinned(commit) == commit
    with pytest.raises(SpeechmillError, match="cannot load a Whisper encoder"):
        pinned(f"{whisper_tiny}@no-such-revision")


def test_the_degraded_view_depends_on_the_name_alone(tmp_path):
    whisper = pretrained_whisper(made_up_encoder(tmp_path))
    one, again, other = embeddings_of(whisper, CPU, ((name, speech(0, 5)) for name in "aab"))
    assert one.equal(again) and one[0].equal(other[0])
    assert not one[1].equal(other[1]) and not one[1].equal(one[0])


def test_a_real_encoder_learns_and_identify_repeats_the_workflow(project, whisper_tiny):
    project.with_corpus().configure(train=["whisper"], shards=1)
    project.configure(models={"whisper": {"encoder": whisper_tiny, "steps": 100}})
    assert "whisper    val  accuracy 100.0%" in project.run("predict")
    stores = sorted(path.name for path in project.output.glob("lmdb/*"))
    assert stores == ["embeddings-openai--whisper-tiny", "waveform16000"]
    shutil.rmtree(project.output / "encoders")
    assert load_model(project.output / "models/whisper/model.pt").origin == pinned(whisper_tiny)
    identifier = Identifier(project.output / "models/whisper/model.pt")
    saved = np.load(project.output / "predictions/whisper/val.npz")
    for file, values in zip(saved["files"], saved["values"], strict=True):
        languages = identifier.identify(project.folder / "audio" / file).languages
        assert [languages[label] for label in sorted(LABELS)] == pytest.approx(values, abs=1e-4)


def test_embeddings_are_shared_and_follow_the_encoders_content(project):
    def encoded(*flags):
        jobs = jobs_in(project.run("predict", *flags))
        return sum(job.startswith("embed ") for job in jobs)

    head = {"network": "whisper", "encoder": "encoder", "steps": 5}
    made_up_encoder(project.folder / "encoder")
    project.with_corpus().configure(train=["whisper"], models={"whisper": head})
    assert not any(
        "embed" in job or "encoder" in job for job in jobs_in(project.run("prepare", "-n"))
    )
    assert encoded() == 2

    shutil.copytree(project.folder / "encoder", project.folder / "copy")
    project.configure(train=["whisper", "other"], models={"other": head | {"encoder": "copy"}})
    project.write_labels(project.labels() | {"clip0.wav": LABELS[1]})
    assert encoded("-n") == 0 and "train_model other" in jobs_in(project.run("predict", "-n"))

    save(project.folder / "audio/clip3.wav", speech(77))
    assert encoded("-n") == 1
    made_up_encoder(project.folder / "copy", seed=1)
    assert encoded("-n") == 3
