"""The files that each target stands for.

Intermediate files are named too, because Snakemake remakes a deleted one only on request.
"""

from collections.abc import Callable, Collection
from pathlib import Path

from speechmill.errors import SpeechmillError
from speechmill.layout import ENHANCER, ENSEMBLE, PARTS, SCORED_PARTS
from speechmill.planning.plan import Plan


def files(plan: Plan, target: str) -> list[Path]:
    if target == "all":
        return [*_prepare(plan), *_predict(plan), *_enhance(plan), plan.layout.report]
    if not (wanted := TARGETS[target](plan)):
        needed = (
            "enhancement.root" if target == "enhance" else "corpus.audio, and models in `train`"
        )
        raise SpeechmillError(f"there is nothing to {target}; the config needs {needed}")
    audit = [plan.layout.audit] if plan.sizes and target != "enhance" else []
    return [*wanted, plan.layout.rejected, *audit]


def shown_in_report(plan: Plan, asked: Collection[str]) -> list[Path]:
    """`report` by itself trains nothing new; with `all`, it waits for everything."""
    results = [*_predict(plan), *_enhance(plan)]
    if "all" not in asked and any(Path(name).stem.endswith("report") for name in asked):
        coming = {file for name in TARGETS if name in asked for file in TARGETS[name](plan)}
        results = [file for file in results if file in coming or file.exists()]
    return [*_prepare(plan), *results]


def _prepare(plan: Plan) -> list[Path]:
    layout = plan.layout
    wanted = [layout.rejected]
    if plan.sizes:
        wanted += [*map(layout.split, (*PARTS, "unused")), layout.labels, layout.split_summary]
        wanted += [layout.audit, layout.audit_table, *plan.receipts]
        wanted += [file for kind in plan.stores for file in plan.store_files(kind)]
        folders = [layout.pngs(kind, shard) for kind in plan.pictures for shard in plan.shards]
        folders += map(layout.wavs, plan.shards if plan.pictures else [])
        wanted += [*folders, *map(layout.tally, folders)]
    if plan.pair_sizes:
        wanted += [*map(layout.pair_split, (*PARTS, "unused")), layout.pairs_summary]
        wanted += [layout.segments, *plan.store_files("pairs"), *plan.pair_receipts]
    return wanted


def _export(plan: Plan) -> list[Path]:
    kinds = ["plain", "augmented"] if plan.config.augment.copies else ["plain"]
    return [
        place(kind, part)
        for kind in (kinds if plan.sizes else [])
        for part in ("train", "val")
        for place in (plan.layout.export, plan.layout.export_list)
    ]


def _trained(plan: Plan, name: str) -> list[Path]:
    return [plan.layout.model(name), plan.layout.history(name), plan.layout.curves(name)]


def _train(plan: Plan) -> list[Path]:
    return [
        file for name in plan.models for file in (*_trained(plan, name), plan.layout.metrics(name))
    ]


def _predict(plan: Plan) -> list[Path]:
    layout = plan.layout
    wanted = _train(plan)
    for name in [*plan.models, ENSEMBLE] if len(plan.models) > 1 else plan.models:
        wanted.append(layout.metrics(name))
        for part in SCORED_PARTS:
            wanted += [layout.predictions(name, part), layout.probabilities(name, part)]
    return wanted


def _enhance(plan: Plan) -> list[Path]:
    layout = plan.layout
    if not plan.pair_sizes:
        return []
    wanted = [*map(layout.quality, plan.versions), layout.quality_table]
    if plan.trains_enhancer:
        folders = [layout.enhanced(shard) for shard in plan.pair_shards]
        wanted += [*_trained(plan, ENHANCER), *folders, *map(layout.tally, folders)]
    return wanted


TARGETS: dict[str, Callable[[Plan], list[Path]]] = {
    "prepare": _prepare,
    "export": _export,
    "train": _train,
    "predict": _predict,
    "enhance": _enhance,
    "report": lambda plan: [plan.layout.report],
}
