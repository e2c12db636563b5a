"""Plans the enhancement branch."""

import os
from typing import Any

from speechmill.corpus.folder import Folder
from speechmill.corpus.pairs import read_pairs
from speechmill.corpus.recording import Pair
from speechmill.errors import SpeechmillError
from speechmill.planning.orders import OrderBook
from speechmill.planning.plan import Plan
from speechmill.planning.scan import scan, seconds_per_byte
from speechmill.planning.shards import shard_count, shard_of
from speechmill.settings import AudioSettings, Frontend


def plan_enhancement(plan: Plan, book: OrderBook) -> None:
    config, settings = plan.config, plan.config.enhancement
    pairs, roots = read_pairs(settings, config.output)
    plan.roots |= roots
    _deal_into_shards(plan, book, pairs)
    shards = len(plan.pair_sizes)
    book.listing("pair_manifest", pairs=pairs, pair_shards=shards)

    mixing = {}
    if settings.noise:
        mixing = {
            "noises": _noises(plan, settings.noise),
            "snrs": settings.snrs,
            "seed": config.seed,
        }
    book.stage("pairs", channel=config.audio.channel, **mixing)
    length = settings.segment_seconds
    book.stage(
        "segments",
        segment_seconds=length,
        min_seconds=length / 2 if settings.min_seconds == "auto" else settings.min_seconds,
        val_speakers=settings.val_speakers,
        seed=config.seed,
        max_rejected=config.max_rejected,
    )
    frontend = Frontend("waveform", AudioSettings(config.audio.channel, clip_seconds=length))
    book.stage("train_enhancer", model=settings.model, frontend=frontend, seed=config.seed)

    sides = {pair.test for pair in pairs if not pair.rejected}
    plan.trains_enhancer = False in sides
    part = "test" if True in sides else "val"
    if not plan.trains_enhancer:
        plan.notes.append("enhancement has no training pairs, so only the noisy audio is scored")
    if part == "val":
        plan.notes.append("enhancement has no test pairs, so its scores are for validation")
    for stage in ("enhance", "score"):
        book.stage(stage, part=part)
    book.stage("average_quality", pair_shards=shards, part=part)
    book.stage("tabulate_quality", pair_shards=shards, versions=plan.versions)


def _deal_into_shards(plan: Plan, book: OrderBook, pairs: list[Pair]) -> None:
    def paths(pair: Pair) -> list[str]:
        files = {"clean": pair.clean, "noisy": pair.noisy}.items()
        return [os.path.join(plan.roots[f"{pair.source}_{side}"], f) for side, f in files if f]

    everything = [path for pair in pairs if not pair.rejected for path in paths(pair)]
    cache = plan.layout.state / "pair-hashes.json"
    scanned = dict(zip(everything, scan(everything, cache), strict=True))
    for at, pair in enumerate(pairs):
        for path in [] if pair.rejected else paths(pair):
            if problem := scanned[path].problem:
                pairs[at] = pair._replace(rejected=f"{problem} ({os.path.basename(path)})")
    if not (found := [pair for pair in pairs if not pair.rejected]):
        first = pairs[0]
        raise SpeechmillError(
            f"no pair can be used; {first.noisy or first.clean}: {first.rejected}"
        )

    pace = seconds_per_byte([paths(pair)[0] for pair in found])
    count = shard_count(plan, "pairs", clips=len(found), files=len(found))
    lists: list[list[Any]] = [[] for _ in range(count)]
    seconds = [0.0] * count
    for pair in found:
        files, shard = [scanned[path] for path in paths(pair)], shard_of(pair.name, count)
        test_noise = pair.test and not pair.noisy
        row = pair.source, pair.clean, pair.noisy, pair.name, test_noise
        lists[shard].append((*row, *(file.content for file in files)))
        seconds[shard] += files[0].size * pace
    plan.pair_sizes = list(zip(map(len, lists), seconds, strict=True))
    for name, rows in zip(plan.pair_shards, lists, strict=True):
        book.listing(f"pair_recordings.{name}", recordings=rows)


def _noises(plan: Plan, folder: str) -> list[tuple[str, str]]:
    plan.roots["noise"] = folder
    if not (files := Folder(folder, skip=plan.config.output).audio):
        raise SpeechmillError(f"enhancement.noise: there is no audio in {folder}")
    scanned = scan([f"{folder}/{file}" for file in files], plan.layout.state / "noise-hashes.json")
    return [(file, found.content) for file, found in zip(files, scanned, strict=True)]
