"""Checks a user's config against `settings`, and says in one line what is wrong with it."""

import os
import re
from collections.abc import Mapping
from dataclasses import asdict, fields, is_dataclass, replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any, TypeVar, get_args, get_type_hints

from pydantic import TypeAdapter, ValidationError

from speechmill.errors import SpeechmillError
from speechmill.layout import ENHANCER, ENSEMBLE
from speechmill.settings import Config, ModelSettings, default_models

FOLDERS = {"audio", "test_audio", "root", "clean", "noisy", "test_clean", "test_noisy", "noise"}
FILES = {"labels", "test_list", "test_answers", "pairs", "test_pairs"}
NETWORKS = {kind.network: kind for kind in get_args(ModelSettings)}

T = TypeVar("T")


def merge(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """`base` with `changes` laid over it, section by section."""
    merged = dict(base)
    for key, value in changes.items():
        if isinstance(base.get(key), Mapping) and (value is None or isinstance(value, Mapping)):
            merged[key] = merge(base[key], value or {})
        else:
            merged[key] = None if value == "null" else value  # --config gives only text
    return merged


def load_config(values: Mapping[str, Any]) -> Config:
    """The checked config. Missing settings take their defaults."""
    rest = merge(asdict(Config()), values)
    models = rest.pop("models")
    if not isinstance(models, Mapping):
        raise SpeechmillError(f"models: expected a section for each model, got {models!r}")
    if isinstance(rest["train"], str):
        rest["train"] = rest["train"].replace(",", " ").split()
    config = _validate(Config, rest, "")
    config = replace(
        config,
        output=os.path.expanduser(config.output),
        models={str(name): _model(str(name), entry) for name, entry in models.items()},
        corpus=_with_found_paths(config.corpus, "corpus"),
        enhancement=_with_found_paths(config.enhancement, "enhancement"),
    )
    _check_across_sections(config)
    return config


def source_folders(config: Config) -> list[str]:
    """Every folder of the user's audio that the config names."""
    named = vars(config.corpus) | vars(config.enhancement)
    return [path for key, path in named.items() if key in FOLDERS and path]


def _model(name: str, entry: Any) -> ModelSettings:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]*", name) or name in (ENHANCER, ENSEMBLE):
        raise SpeechmillError(
            f"models.{name}: name a model with letters, digits, - and _, "
            f"and not {ENHANCER} or {ENSEMBLE}"
        )
    network = entry.get("network") if isinstance(entry, Mapping) else None
    if not isinstance(network, str) or network not in NETWORKS:
        raise SpeechmillError(
            f"models.{name}: a model other than {', '.join(default_models())} "
            f"needs `network`, one of {', '.join(NETWORKS)}"
        )
    model: ModelSettings = _validate(NETWORKS[network], entry, f"models.{name}.")
    return model


def _validate(kind: type[T], values: Mapping[str, Any], prefix: str) -> T:
    _refuse_unknown_keys(kind, values, prefix)
    try:
        return TypeAdapter(kind).validate_python(values)
    except ValidationError as error:
        # A union fails once for each of its members; together they say what is allowed.
        first = error.errors()[0]
        key = _key(kind, first["loc"])
        allowed = [
            problem["msg"].removeprefix("Input ").split(", unable")[0]
            for problem in error.errors()
            if _key(kind, problem["loc"]) == key
        ]
        expected = " or ".join(dict.fromkeys(allowed)).replace(" or should be", " or")
        raise SpeechmillError(f"{prefix}{key}: {expected}, not {first['input']!r}") from None


def _key(kind: Any, location: tuple[int | str, ...]) -> str:
    """The dotted setting that a pydantic error location lies in."""
    inner = get_type_hints(kind)[str(location[0])]
    if is_dataclass(inner) and len(location) > 1:
        return f"{location[0]}.{_key(inner, location[1:])}"
    return str(location[0])


def _refuse_unknown_keys(kind: Any, values: Mapping[str, Any], prefix: str) -> None:
    known = get_type_hints(kind)
    for key, value in values.items():
        if key not in known:
            close = get_close_matches(str(key).lower(), known, n=1)
            hint = f"did you mean {close[0]}?" if close else f"known here: {', '.join(known)}"
            raise SpeechmillError(f"{prefix}{key} is not a setting; {hint}")
        if is_dataclass(known[key]):
            if not isinstance(value, Mapping):
                keys = ", ".join(get_type_hints(known[key]))
                raise SpeechmillError(f"{prefix}{key}: expected a section ({keys}), not {value!r}")
            _refuse_unknown_keys(known[key], value, f"{prefix}{key}.")


def _with_found_paths(section: Any, title: str) -> Any:
    found = {}
    for setting in fields(section):
        typed = getattr(section, setting.name)
        if typed is None or setting.name not in FOLDERS | FILES:
            continue
        path = os.path.abspath(os.path.expanduser(typed.strip().replace("\\", "/")))
        kind = "folder" if setting.name in FOLDERS else "file"
        if not (os.path.isdir if kind == "folder" else os.path.isfile)(path):
            raise SpeechmillError(f"{title}.{setting.name}: there is no {kind} {path}")
        found[setting.name] = path
    return replace(section, **found)


def _check_across_sections(config: Config) -> None:
    if set(str(Path(config.output).absolute())) & set("{}"):
        raise SpeechmillError(f"output: Snakemake reads braces as wildcards, in {config.output}")
    if config.corpus.audio is None and config.corpus != type(config.corpus)():
        raise SpeechmillError("corpus.audio: name the folder that holds the recordings")
    if config.audio.min_seconds > config.audio.clip_seconds:
        raise SpeechmillError("audio.min_seconds: should be at most audio.clip_seconds")
    view = config.augment.view_seconds
    if view != "auto" and view > config.audio.clip_seconds:
        raise SpeechmillError("augment.view_seconds: should be at most audio.clip_seconds")
    for name in config.train:
        if name not in config.models:
            known = ", ".join(config.models)
            raise SpeechmillError(f"train: {name} is not under `models`, which has {known}")
    for name in config.models:
        chain = [name]
        while (start := config.start_of(chain[-1])) is not None:
            presets = {getattr(config.models.get(n), "preset", None) for n in (name, start)}
            if start in chain or len(presets) > 1:
                raise SpeechmillError(
                    f"models.{chain[-1]}.start_from: {start} should be a cnn with the same preset "
                    "that does not itself start from this one"
                )
            chain.append(start)
