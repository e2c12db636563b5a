"""Opens any kind of model: a model file, one of our ONNX files, or a published Whisper.

torch and onnxruntime are imported only for the kind that needs them.
"""

import os
import re
from pathlib import Path
from typing import TYPE_CHECKING

from speechmill.config.models.saved import read_saved
from speechmill.config.settings import ComputeSettings
from speechmill.inference.listener import Listener
from speechmill.inference.onnx.session import OnnxEnhancer, OnnxListener, Session, is_onnx
from speechmill.runtime.errors import SpeechmillError, needs_extra

if TYPE_CHECKING:
    from speechmill.inference.enhancer import Enhancer
    from speechmill.networks.file import OwnClass
    from speechmill.training.task import Model

Source = Path | str
HUB_NAME = re.compile(r"([\w-][\w.-]*)/[\w.-]+(@.+)?")  # owner/model, perhaps with a revision


def open_listener(source: Source, compute: ComputeSettings, network: OwnClass = None) -> Listener:
    """Return a model that identifies languages. `network` is for a user's own network."""
    if is_onnx(source):
        session = Session(source)
        _require_kind(source, bool(session.labels), wanted=True)
        return OnnxListener(session)
    model = open_model(source, network)
    _require_kind(source, bool(model.labels), wanted=True)
    from speechmill.inference.classifier import Classifier

    return Classifier(model, compute)


def open_enhancer(
    source: Source, compute: ComputeSettings, network: OwnClass = None
) -> Enhancer | OnnxEnhancer:
    """Return a model that enhances speech."""
    if is_onnx(source):
        session = Session(source)
        _require_kind(source, bool(session.labels), wanted=False)
        return OnnxEnhancer(session)
    _require_kind(source, identifies_languages(source), wanted=False)
    model = open_model(source, network)
    from speechmill.inference.enhancer import Enhancer

    return Enhancer(model, compute)


def open_model(source: Source, network: OwnClass = None) -> Model:
    """Return the torch model in a file, or that of a published Whisper's language token."""
    if is_onnx(source):
        raise SpeechmillError(f"{source} is an ONNX file already; name the model that it came from")
    if is_published(source):
        with needs_extra("whisper", str(source)):
            from speechmill.networks.whisper.pretrained import language_token_model
        return language_token_model(str(source))
    with needs_extra("train", f"{source}, which is not an ONNX file,"):
        from speechmill.networks.file import load_model
    return load_model(Path(source), network)


def identifies_languages(source: Source) -> bool:
    """Tell whether a model identifies languages, rather than enhancing speech."""
    if is_onnx(source):
        return bool(Session(source).labels)
    return is_published(source) or bool(read_saved(Path(source))["labels"])


def is_published(source: Source) -> bool:
    """Tell whether `source` is a folder of Whisper's weights, or a name on Hugging Face.

    A mistyped path must not be sent to the hub, so a name's owner may not be a folder here.
    """
    if os.path.isdir(source):
        return Path(source, "config.json").exists()
    name = HUB_NAME.fullmatch(str(source))
    if not name or str(source).endswith(".pt"):
        return False
    return not os.path.lexists(name[1])


def _require_kind(source: Source, has_languages: bool, *, wanted: bool) -> None:
    """Raise an error if a model is for the other branch."""
    if wanted and not has_languages:
        raise SpeechmillError(f"{source} enhances speech; it does not identify languages")
    if has_languages and not wanted:
        raise SpeechmillError(f"{source} identifies languages; it does not enhance speech")
