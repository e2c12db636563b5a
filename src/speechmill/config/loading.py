"""Turns the user's settings into a `Config`, and checks them."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import Any

import yaml

from speechmill.config.entries import enhancing_models, language_models
from speechmill.config.models.own import OwnEnhancerSettings, OwnSettings
from speechmill.config.models.own_code import code_hash
from speechmill.config.settings import CorpusSettings, SnrRange
from speechmill.config.validation import validate
from speechmill.config.whole import FILES, FOLDERS, Config
from speechmill.runtime.errors import SpeechmillError, say

# The words that the user may have written, where YAML has read a boolean.
BOOLEANS = {True: ["yes", "true"], False: ["no", "false"]}


def merge(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """Return `base` with `changes` laid over it, section by section.

    A model's entry that names another network than the one in `base` takes its place whole.
    """
    merged = dict(base)
    for key, value in changes.items():
        if isinstance(base.get(key), Mapping) and (value is None or isinstance(value, Mapping)):
            section = value or {}
            network = base[key].get("network")
            is_other = network and section.get("network", network) != network
            merged[key] = merge({} if is_other else base[key], section)
        else:
            merged[key] = None if value == "null" else value  # --config gives only text
    return merged


def load_config(values: Mapping[str, Any]) -> Config:
    """Check the user's settings and return the config. Missing settings take their defaults."""
    rest = merge(asdict(Config()), values)
    # `models` and `corpus` can take several forms, so they are checked apart from the rest.
    model_entries = rest.pop("models")
    corpus_entry = rest.pop("corpus")
    is_section = isinstance(rest["enhancement"], dict)  # if not, `validate` says so
    enhancer_entry = rest["enhancement"].pop("model") if is_section else {}
    enhancer_entries = rest["enhancement"].pop("models") if is_section else {}
    for key in ("train", "export"):
        if isinstance(rest[key], str):
            rest[key] = rest[key].replace(",", " ").split()
    if isinstance(rest["classes"], dict):
        rest["classes"] = _class_names_as_text(rest["classes"])
    config = validate(Config, rest, prefix="")

    output = os.path.expanduser(config.output)
    models = language_models(model_entries, config.seed, output)
    exclude = config.exclude
    if exclude:
        exclude = _found(exclude, "exclude")
    corpus: CorpusSettings | tuple[CorpusSettings, ...]
    if isinstance(corpus_entry, list | tuple):
        corpus = _corpora(corpus_entry)
    else:
        corpus = _corpus(corpus_entry, "corpus")
    enhancement = _with_found_paths(config.enhancement, "enhancement")
    enhancer, enhancers = enhancing_models(enhancer_entry, enhancer_entries, config.seed, output)
    config = replace(
        config,
        output=output,
        models=models,
        exclude=exclude,
        corpus=corpus,
        enhancement=replace(enhancement, model=enhancer, models=enhancers),
    )
    _check_across_sections(config)
    return config


def config_or_demo(home: Path, given: Mapping[str, Any], *, may_demo: bool) -> Config:
    """Return the config of the `given` settings, or the demo's if they name no recordings.

    The defaults and the demo come from `home`, the folder that holds the Snakefile. Unless
    `may_demo`, a config without recordings is an error.
    """
    defaults = yaml.safe_load((home / "config.yaml").read_bytes())
    config = load_config(merge(defaults, given))
    if config.corpora or config.has_pairs:
        return config
    if not may_demo:
        raise SpeechmillError(
            "the config names no recordings; set corpus.audio or enhancement.root"
        )
    demo = yaml.safe_load((home / "demo/config.yaml").read_bytes())
    for section in (demo["corpus"], demo["enhancement"]):
        section |= {key: str(home / section[key]) for key in (FOLDERS | FILES) & section.keys()}
    say("no corpus is configured, so this is the demo, on synthetic speech")
    return load_config(merge(merge(defaults, demo), given))


def _corpora(entries: Sequence[Any]) -> tuple[CorpusSettings, ...]:
    """Check a list of corpora, each of which must name a different folder."""
    corpora = tuple(_corpus(entry, f"corpus[{at}]") for at, entry in enumerate(entries))
    folders = [corpus.audio and os.path.realpath(corpus.audio) for corpus in corpora]
    for at, folder in enumerate(folders):
        if not folder:
            raise SpeechmillError(f"corpus[{at}].audio: name the folder that holds the recordings")
        if folder in folders[:at]:  # its speakers would count as different people
            raise SpeechmillError(
                f"corpus[{at}].audio: {folder} is listed twice; list it once, with all its "
                "tables in `labels`"
            )
    return corpora


def _corpus(entry: Any, title: str) -> CorpusSettings:
    """Check one corpus's section. `title` is what an error calls it."""
    if not isinstance(entry, Mapping):
        keys = ", ".join(setting.name for setting in fields(CorpusSettings))
        raise SpeechmillError(f"{title}: expected a section ({keys}), not {entry!r}")
    section = merge(asdict(CorpusSettings()), entry)
    if isinstance(section["ignore_columns"], str):
        section["ignore_columns"] = [section["ignore_columns"]]
    section["splits"] = _names_as_text(section["splits"])
    corpus: CorpusSettings = _with_found_paths(
        validate(CorpusSettings, section, f"{title}."), title
    )
    if corpus.audio is None and corpus != CorpusSettings():
        raise SpeechmillError(f"{title}.audio: name the folder that holds the recordings")
    return corpus


def _names_as_text(splits: Any) -> Any:
    """Return `splits` with text for keys, since YAML reads yes, no, true and false as booleans."""
    if not isinstance(splits, dict):
        return splits
    as_text = {}
    for key, side in splits.items():
        names = BOOLEANS[key] if isinstance(key, bool) else [key]
        for name in names:
            as_text[name] = side
    return as_text


def _class_names_as_text(section: dict[str, Any]) -> dict[str, Any]:
    """Return the `classes` section with names as text, and with a lone name put in a list.

    YAML reads Norwegian's code, no, as a boolean.
    """

    def text(name: Any) -> Any:
        return BOOLEANS[name][0] if isinstance(name, bool) else name

    section = dict(section)
    for key in ("keep", "drop"):
        names = [] if section[key] is None else section[key]
        names = names if isinstance(names, list | tuple) else [names]
        section[key] = [text(name) for name in names]
    renames = section["rename"]
    if isinstance(renames, Mapping):
        section["rename"] = {text(old): text(new) for old, new in renames.items()}
    return section


def _with_found_paths(section: Any, title: str) -> Any:
    """Return a section with each of its paths made absolute, or raise if one is missing."""
    found: dict[str, Any] = {}
    for setting in fields(section):
        key = setting.name
        typed = getattr(section, key)
        if key not in FOLDERS | FILES or typed is None:
            continue
        if isinstance(typed, str):
            found[key] = _found(typed, f"{title}.{key}")
        else:
            found[key] = tuple(_found(text, f"{title}.{key}") for text in typed)
    return replace(section, **found)


def _found(typed: str, setting: str) -> str:
    """Return the absolute form of a path that the user typed, or raise if it is missing."""
    path = os.path.abspath(os.path.expanduser(typed.strip().replace("\\", "/")))
    kind = "folder" if setting.rpartition(".")[2] in FOLDERS else "file"
    exists = os.path.isdir(path) if kind == "folder" else os.path.isfile(path)
    if not exists:
        raise SpeechmillError(f"{setting}: there is no {kind} {path}")
    return path


def _check_across_sections(config: Config) -> None:
    """Raise for the faults that checking each setting's type and range cannot find."""
    output = str(Path(config.output).absolute())
    if "{" in output or "}" in output:
        raise SpeechmillError(f"output: Snakemake reads braces as wildcards, in {config.output}")
    pattern = config.enhancement.pattern
    if (pattern.clean or pattern.noisy) and not (pattern.clean and config.enhancement.root):
        raise SpeechmillError(
            "enhancement.pattern: needs `clean`, and a folder in enhancement.root"
        )
    snrs = config.enhancement.snrs
    if isinstance(snrs, SnrRange) and snrs.min > snrs.max:
        raise SpeechmillError("enhancement.snrs: min should be at most max")
    if config.audio.min_seconds > config.audio.clip_seconds:
        raise SpeechmillError("audio.min_seconds: should be at most audio.clip_seconds")
    view = config.augment.view_seconds
    if view != "auto" and view > config.audio.clip_seconds:
        raise SpeechmillError("augment.view_seconds: should be at most audio.clip_seconds")
    for name in config.train:
        if name not in config.models:
            known = ", ".join(config.models)
            raise SpeechmillError(f"train: {name} is not under `models`, which has {known}")
    language = {name: config.models[name] for name in config.train}
    if clashing := sorted(config.enhancers.keys() & config.trained):
        raise SpeechmillError(f"enhancement.models.{clashing[0]}: a language model has that name")
    for model in (*language.values(), *config.enhancers.values()):
        if isinstance(model, OwnSettings | OwnEnhancerSettings):
            code_hash(model.network)  # so that a missing module stops the run before any job
