"""Plans the language branch."""

from typing import Any

from speechmill.corpus.folder import stem
from speechmill.corpus.manifest import read_manifest
from speechmill.corpus.recording import Recording
from speechmill.errors import SpeechmillError, first_few
from speechmill.planning.orders import OrderBook
from speechmill.planning.plan import Plan
from speechmill.planning.scan import scan, seconds_per_byte
from speechmill.planning.shards import shard_count, shard_of
from speechmill.sampling import STILL_ONE_CLIP


def plan_language(plan: Plan, book: OrderBook) -> None:
    config, corpus = plan.config, plan.config.corpus
    plan.roots |= {"audio": corpus.audio or "", "test_audio": corpus.test_audio or ""}
    _, recordings, respelt = read_manifest(corpus, seed=config.seed, output=config.output)
    if respelt:
        merged = first_few(f"{old!r} as {new!r}" for old, new in respelt.items())
        plan.notes.append(f"labels that differ only by case or spacing are one class: {merged}")
    _deal_into_shards(plan, book, recordings)
    if config.split.order == "hashed":
        recordings.sort(key=lambda row: (row.name, row.root, row.file))
    book.listing(
        "manifest", manifest=recordings, decoded_to=plan.decoded_to, shards=len(plan.sizes)
    )

    for stage in ("convert", "waveforms"):
        book.stage(stage, audio=config.audio)
    book.stage("split", split=config.split, seed=config.seed, max_rejected=config.max_rejected)
    for kind in ("plain", "augmented"):
        frontend = config.pictures(kind, "stored")
        book.stage(f"spectrograms.{kind}", frontend=frontend)
        book.stage(f"pack.{kind}", views=frontend.views)
        book.stage(f"export.{kind}", views=frontend.views, seed=config.seed)
    for name, model in config.models.items():
        book.stage(f"train.{name}", model=model, frontend=config.frontend(name), seed=config.seed)
    book.stage("ensemble", members=sorted(plan.models))
    for stage in ("audit", "predict", "evaluate"):
        book.stage(stage)
    if skipped := [name for name in config.train if name not in plan.models]:
        plan.notes.append(f"augment.copies is 0, so there is nothing to train {skipped[0]} on")


def _deal_into_shards(plan: Plan, book: OrderBook, recordings: list[Recording]) -> None:
    """List each shard's recordings, without their labels, and reject those that are not there."""
    wanted = [at for at, row in enumerate(recordings) if not (row.rejected or row.unused)]
    paths = [  # os.path.join would take a second on a large corpus
        row.file if row.file.startswith("/") else f"{plan.roots[row.root]}/{row.file}"
        for row in map(recordings.__getitem__, wanted)
    ]
    scanned = scan(paths, plan.layout.state / "corpus-hashes.json")
    present = [path for path, file in zip(paths, scanned, strict=True) if not file.problem]
    pace, clip_seconds = seconds_per_byte(present), plan.config.audio.clip_seconds
    found = []
    for at, file in zip(wanted, scanned, strict=True):
        row = recordings[at]
        if file.problem:
            recordings[at] = row._replace(rejected=file.problem)
            continue
        seconds = file.size * pace
        if row.span:
            seconds = max(0, min(row.span[1] or seconds, 10 * seconds) - row.span[0])
        clips = 1 if seconds <= STILL_ONE_CLIP * clip_seconds else round(seconds / clip_seconds)
        found.append((row, file.content, clips, seconds))
    if not found:
        row = next(row for row in recordings if row.rejected)
        raise SpeechmillError(
            f"no listed recording in {plan.roots['audio']} can be used; {row.file}: {row.rejected}"
        )

    count = shard_count(
        plan, "corpus", clips=sum(item[2] for item in found), files=len(set(present))
    )
    lists: list[list[Any]] = [[] for _ in range(count)]
    sizes = [(0, 0.0)] * count
    for row, content, clips, seconds in found:
        # Spans of one file share a shard, so that it is decoded once.
        shard = shard_of(stem(row.file) if row.span else row.name, count)
        lists[shard].append((row.root, row.file, row.span, row.name, content))
        sizes[shard] = sizes[shard][0] + clips, sizes[shard][1] + seconds
    plan.sizes = sizes
    for name, rows in zip(plan.shards, lists, strict=True):
        rows.sort(key=lambda row: (row[0], row[1], row[2][0] if row[2] else -1, row[3]))
        book.listing(f"recordings.{name}", recordings=rows)
