"""Builds our networks from a published Whisper, and keeps its encoder as one file."""

from pathlib import Path

import torch
from torch import Tensor

from speechmill.config.models.saved import read_saved
from speechmill.config.settings import AudioSettings, Frontend
from speechmill.corpus.languages import NAMES
from speechmill.networks.file import load_model
from speechmill.networks.mel import MelPower
from speechmill.networks.whisper.language_token import LanguageToken
from speechmill.networks.whisper.module import Head, Whisper
from speechmill.networks.whisper.published import (
    encoder_sizes,
    explained,
    pinned,
    read_config,
    read_weights,
)
from speechmill.networks.whisper.tuned import TunedWhisper
from speechmill.runtime.errors import DamagedFile, SpeechmillError
from speechmill.training.task import Model
from speechmill.training.tensors import load_tensors, save_tensors

SMALL_DEPTH = 12  # layers of whisper-small's encoder
START_TOKEN = 50258  # starts a transcript. The languages' tokens follow it
OTHER_TOKENS = 51766  # in a multilingual vocabulary, beside the languages'
# On 153 clips of 33 languages, whisper-small was right about 98 % of those that it gave more.
SURE = 0.8


class NoLanguageToken(SpeechmillError):
    """A Whisper cannot name languages, because it knows only English or lacks its decoder."""


def pretrained_whisper(source: str) -> Whisper:
    """Return a network with the encoder from a folder, Hugging Face, or a trained model's file.

    Its head is to be replaced.
    """
    if Path(source).is_file():
        return _trained_whisper(Path(source))
    with explained(source):
        origin = pinned(source)
        sizes = encoder_sizes(read_config(origin or source))
        # The last layers tell languages apart no better than those before them. Going further,
        # and thinning, have been validated only with whisper-small.
        is_small = sizes["depth"] == SMALL_DEPTH
        sizes["depth"] -= sizes["depth"] // (4 if is_small else 6)
        network = Whisper(classes=1, **sizes, thins=is_small)
        found = read_weights(origin or source, "encoder")
        network.encoder.load_state_dict(
            {name: found[name] for name in network.encoder.state_dict()}
        )
    network.origin = origin
    return network


def _trained_whisper(path: Path) -> Whisper:
    """Return the network in a model's file, if that is a head on a frozen Whisper."""
    model = load_model(path)
    if type(model.network) is not Whisper:
        raise SpeechmillError(f"{path} has no frozen Whisper encoder")
    model.network.origin = model.origin
    return model.network


def language_token_model(source: str) -> Model:
    """Return a model that names languages as Whisper itself does, with no training.

    A trained model's file stands for the Whisper that its encoder came from.
    """
    if Path(source).is_file():
        path = Path(source)
        source = read_saved(path).get("origin", "")
        if not source:
            raise NoLanguageToken(f"{path} does not say which Whisper it came from")
    with explained(source):
        origin = pinned(source)
        config = read_config(origin or source)
        classes = config.get("vocab_size", 0) - OTHER_TOKENS
        if classes not in (len(NAMES) - 1, len(NAMES)):
            raise NoLanguageToken(f"{source} is not a multilingual Whisper with its decoder")
        sizes = encoder_sizes(config)
        with torch.device("meta"):  # spares initialising weights that are about to be replaced
            network = LanguageToken(
                classes=classes, decoder_depth=config["decoder_layers"], **sizes
            )
        found = _under_our_names(origin or source, classes)
        found["mel.filters"] = MelPower(sizes["bands"]).filters
        weights = {name: found[name].float() for name in network.state_dict()}
        network.load_state_dict(weights, assign=True)
    return Model(
        network.eval(),
        Frontend("unrepeated", AudioSettings()),
        labels=list(NAMES.values())[:classes],
        open_set={"threshold": SURE},
        origin=origin,
        provenance={"encoder": origin or Path(source).resolve().name},
    )


def _under_our_names(source: str, classes: int) -> dict[str, Tensor]:
    """Return the published weights, by the names that they have in `LanguageToken`."""
    encoder = read_weights(source, "encoder")
    decoder = read_weights(source, "decoder")
    if not decoder:
        raise NoLanguageToken(f"{source} lacks Whisper's decoder")
    weights = {f"encoder.{name}": weight for name, weight in encoder.items()}
    weights |= {name.replace("layers.", "decoder."): weight for name, weight in decoder.items()}
    for kind in ("weight", "bias"):
        weights[f"encoder_norm.{kind}"] = encoder[f"layer_norm.{kind}"]
        weights[f"decoder_norm.{kind}"] = decoder[f"layer_norm.{kind}"]
    tokens = decoder["embed_tokens.weight"]
    weights["start"] = tokens[START_TOKEN] + decoder["embed_positions.weight"][:1]
    weights["languages.weight"] = tokens[START_TOKEN + 1 :][:classes].clone()
    return weights


def save_encoder(path: Path, network: Whisper) -> None:
    """Write all of a network but its head to one file."""
    state = network.state_dict()
    weights = {name: weight for name, weight in state.items() if not name.startswith("head.")}
    save_tensors(
        path, {"arguments": network.arguments, "weights": weights, "origin": network.origin}
    )


def load_encoder(path: Path, *, classes: int = 1) -> Whisper:
    """Return the network that `save_encoder` wrote, with a new head for so many classes."""
    try:
        content = load_tensors(path)
    except Exception:
        raise DamagedFile(path, "it is not a whole encoder") from None
    with torch.device("meta"):  # spares initialising weights that are about to be replaced
        network = Whisper(**content["arguments"] | {"classes": classes})
    network.load_state_dict(content["weights"], assign=True, strict=False)
    network.origin = content.get("origin", "")
    network.head = Head(network.head.linear.in_features, classes)
    return network


def first_layers(path: Path, layers: int, *, classes: int) -> TunedWhisper:
    """Return a network to fine-tune, with the first layers of what `save_encoder` wrote."""
    whole = load_encoder(path)
    sizes = whole.arguments | {"classes": classes}
    depth = sizes.pop("depth")
    sizes.pop("thins", None)
    if layers > depth:
        raise SpeechmillError(f"tuned_layers: should be at most {depth} with this encoder")
    network = TunedWhisper(tuned_layers=layers, **sizes)
    network.encoder.load_state_dict(whole.encoder.state_dict(), strict=False)
    network.origin = whole.origin
    return network
