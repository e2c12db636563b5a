"""The lines that a run ends with."""

from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from speechmill.errors import first_few
from speechmill.files import read_json
from speechmill.layout import ENHANCER, ENSEMBLE, SCORED_PARTS, WRITTEN
from speechmill.planning.plan import Plan


def summarise(plan: Plan, current: Collection[Path]) -> str:
    """`current` holds the files that this run made or found up to date."""
    layout = plan.layout
    tops = {
        path.relative_to(layout.root).parts[0]
        for path in current
        if path.is_relative_to(layout.root)
    }
    made = [f"{top}/" if top in WRITTEN else top for top in sorted(tops - {".state"})]
    lines = [f"\nspeechmill: up to date in {layout.root}: {' '.join(made)}"]
    if layout.split_summary in current:
        lines += _corpus(read_json(layout.split_summary))
    if layout.audit in current:
        shortcuts = read_json(layout.audit)["shortcuts"]
        lines += [f"  SHORTCUT   classes differ in more than language: {s}" for s in shortcuts]
    for name in [*plan.models, ENSEMBLE]:
        if layout.metrics(name) in current:
            lines += _model(name, read_json(layout.metrics(name)))
    if layout.pairs_summary in current:
        lines += _pairs(read_json(layout.pairs_summary))
    for version in plan.versions:
        if layout.quality(version) in current:
            lines.append(_quality(version, read_json(layout.quality(version))))
    return "\n".join(lines) + "\n"


def _corpus(split: dict[str, Any]) -> Iterator[str]:
    yield "  inputs     {inputs} = {used} used + {unused} unused + {rejected} rejected".format(
        **split
    )
    clips = "{train} train, {val} val, {test} test".format(**split["clips"])
    yield f"  clips      {clips}, in {split['classes']} classes"
    for reason, count in split["unused_because"].items():
        yield f"  unused     {count}: {reason}"
    if unknown := first_few(split["unknown_test_labels"]):
        yield f"  NOT SCORED test clips labelled {unknown}, as no training clip is"
    if split["emptied_classes"]:
        yield f"  LEFT OUT   every recording was rejected in {first_few(split['emptied_classes'])}"


def _model(name: str, metrics: dict[str, Any]) -> Iterator[str]:
    for part in SCORED_PARTS:
        if "accuracy" in (scores := metrics[part]):
            yield (
                f"  {name:<10} {part:<4} accuracy {scores['accuracy']:6.1%}  top 3 "
                f"{scores['top3']:6.1%}  Final score: {scores['score']} / {scores['max_score']}"
            )
    if metrics["val"]["near_chance"]:
        yield (
            f"  {name:<10} is near chance, as far as {metrics['val']['clips']} validation clips "
            "can tell; try more steps, another learning_rate, more speakers, or whisper"
        )


def _pairs(summary: dict[str, Any]) -> Iterator[str]:
    parts = " + ".join(f"{count} {part}" for part, count in summary["pairs"].items())
    yield f"  pairs      {summary['inputs']} = {parts} + {summary['rejected']} rejected"
    yield "  segments   {segments}, with {left_out} short utterances left out".format(**summary)
    yield from (f"  {ENHANCER:<10} {note}" for note in summary["notes"])


def _quality(version: str, means: dict[str, Any]) -> str:
    names = {"pesq": "PESQ (wide band)", "stoi": "STOI", "si_sdr": "SI-SDR"}
    shown = "  ".join(f"{names[key]} {means[key]:.3f}" for key in names if means[key] is not None)
    unscored = means["unscored"]["pesq"]
    return f"  {version:<10} {means['split']:<4} {shown}" + f"  ({unscored} without PESQ)" * bool(
        unscored
    )
