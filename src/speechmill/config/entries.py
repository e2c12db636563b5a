"""Checks the entries of `models` and `enhancement.models`, and works out what they leave open."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from speechmill.config.models import LANGUAGE_NETWORKS
from speechmill.config.models.base import Network
from speechmill.config.models.cnn import CnnSettings
from speechmill.config.models.own import OwnEnhancerSettings, OwnSettings
from speechmill.config.models.phasen import PhasenSettings
from speechmill.config.start_from import check_chain, from_file
from speechmill.config.validation import validate
from speechmill.config.whole import ENHANCER, ENSEMBLE, default_models
from speechmill.runtime.errors import SpeechmillError


def language_models(entries: Any, seed: int, output: str) -> dict[str, Network]:
    """Return the models of the `models` section, by name."""
    models = {name: _language_model(name, entry) for name, entry in _named(entries, "models")}
    for name, model in models.items():
        built_in = default_models().get(name)
        defaults = built_in if isinstance(built_in, type(model)) else type(model)()
        models[name] = _completed(model, defaults, models, f"models.{name}", seed, output)
    models = _with_presets(models)
    for name in models:
        check_chain(name, models, "models")
    return models


def enhancing_models(
    default: Any, entries: Any, seed: int, output: str
) -> tuple[Network, dict[str, Network]]:
    """Return the model of `enhancement.model`, and those of `enhancement.models` by name."""
    titles = {ENHANCER: "enhancement.model"}
    models = {ENHANCER: _enhancer(titles[ENHANCER], default)}
    for name, entry in _named(entries, "enhancement.models"):
        titles[name] = f"enhancement.models.{name}"
        models[name] = _enhancer(titles[name], entry)
    for name, model in models.items():
        models[name] = _completed(model, type(model)(), models, titles[name], seed, output)
    for name in models:
        check_chain(name, models, "enhancement.models")
    return models.pop(ENHANCER), models


def _named(entries: Any, section: str) -> list[tuple[str, Any]]:
    """Return a section's names and entries, if each name is fit for a model."""
    if not isinstance(entries, Mapping):
        raise SpeechmillError(f"{section}: expected a section for each model, got {entries!r}")
    for name in map(str, entries):
        if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]*", name) or name in (ENHANCER, ENSEMBLE):
            raise SpeechmillError(
                f"{section}.{name}: name a model with letters, digits, - and _, "
                f"and not {ENHANCER} or {ENSEMBLE}"
            )
    return [(str(name), entry) for name, entry in entries.items()]


def _language_model(name: str, entry: Any) -> Network:
    """Check one entry of `models`, against the settings of the network that it names."""
    network = entry.get("network") if isinstance(entry, Mapping) else None
    if isinstance(network, str) and ":" in network:
        return validate(OwnSettings, entry, f"models.{name}.")
    if network == "tiny":
        raise SpeechmillError(f"models.{name}.network: tiny is a model, whose network is whisper")
    if not isinstance(network, str) or network not in LANGUAGE_NETWORKS:
        raise SpeechmillError(
            f"models.{name}: a model other than {', '.join(default_models())} "
            f"needs `network`, one of {', '.join(LANGUAGE_NETWORKS)}, or my_module:MyNetwork"
        )
    return validate(LANGUAGE_NETWORKS[network], entry, f"models.{name}.")


def _enhancer(title: str, entry: Any) -> Network:
    """Check the settings of one enhancement model. It is PHASEN, unless it names a class."""
    entry = {} if entry is None else entry
    if not isinstance(entry, Mapping):
        raise SpeechmillError(
            f"{title}: expected a section such as {{preset: small}}, not {entry!r}"
        )
    if ":" in str(entry.get("network")):
        return validate(OwnEnhancerSettings, entry, f"{title}.")
    return validate(PhasenSettings, entry, f"{title}.")


def _completed(
    model: Network,
    defaults: Network,
    others: Mapping[str, Network],
    title: str,
    seed: int,
    output: str,
) -> Network:
    """Return a model's settings with a seed, and the layers of any file that it starts from."""
    if model.seed is None:
        model = replace(model, seed=seed)
    if model.start_from is not None and model.start_from not in others:
        model = from_file(model, defaults, title, output)
    return model


def _with_presets(models: dict[str, Network]) -> dict[str, Network]:
    """Replace each CNN's `preset: auto` by that of the model it starts from, or else compact."""

    def preset(name: str | None, depth: int = 0) -> Any:
        model = models.get(name or "")
        is_cycle = depth > len(models)  # `check_chain` reports it
        if not isinstance(model, CnnSettings) or is_cycle:
            return "compact"
        return preset(model.start_from, depth + 1) if model.preset == "auto" else model.preset

    return {
        name: replace(model, preset=preset(name)) if isinstance(model, CnnSettings) else model
        for name, model in models.items()
    }
