"""Makes a run's plan from the user's config."""

import secrets
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from speechmill.config import FILES, FOLDERS, load_config, merge, source_folders
from speechmill.errors import SpeechmillError
from speechmill.layout import WRITTEN
from speechmill.planning import runs
from speechmill.planning.enhancement import plan_enhancement
from speechmill.planning.language import plan_language
from speechmill.planning.orders import OrderBook
from speechmill.planning.plan import Plan
from speechmill.settings import Config, EnhancementSettings


def make_plan(home: Path, given: Mapping[str, Any], *, may_demo: bool) -> Plan:
    """`home` holds the Snakefile. `given` is what the user set, over `config.yaml`."""
    defaults = yaml.safe_load((home / "config.yaml").read_bytes())
    config = load_config(merge(defaults, given))
    demo = not (config.corpus.audio or _has_pairs(config.enhancement))
    if demo and not may_demo:
        raise SpeechmillError(
            "the config names no recordings; set corpus.audio or enhancement.root"
        )
    if demo:
        config = load_config(merge(merge(defaults, _demo_settings(home)), given))
    _protect_sources(config)

    plan = Plan(config, token=secrets.token_hex(6))
    if demo:
        plan.notes.append("no corpus is configured, so this is the demo, on synthetic speech")
    runs.create(plan)
    plan.layout.orders.mkdir(exist_ok=True)
    book = OrderBook(plan, home / "workflow_scripts")
    if config.corpus.audio:
        plan_language(plan, book)
    if _has_pairs(config.enhancement):
        plan_enhancement(plan, book)
    book.stage("rejected")
    book.stage("curves")
    book.stage(
        "report",
        models=plan.models,
        pictures=[config.pictures(kind, "stored") for kind in ("plain", "augmented")],
        versions=plan.versions,
        decoded_to=plan.decoded_to if plan.sizes else None,
        pair_shards=len(plan.pair_sizes),
    )
    return plan


def _has_pairs(settings: EnhancementSettings) -> bool:
    return any(path for key, path in vars(settings).items() if key in FOLDERS | FILES)


def _demo_settings(home: Path) -> dict[str, Any]:
    demo: dict[str, Any] = yaml.safe_load((home / "demo/config.yaml").read_bytes())
    for section in (demo["corpus"], demo["enhancement"]):
        section |= {key: str(home / section[key]) for key in (FOLDERS | FILES) & section.keys()}
    return demo


def _protect_sources(config: Config) -> None:
    output = Path(config.output).resolve()
    for source in (Path(folder).resolve() for folder in source_folders(config)):
        if source == output or any(source.is_relative_to(output / name) for name in WRITTEN):
            raise SpeechmillError(f"output: {output} would be written over the audio in {source}")
