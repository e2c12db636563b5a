"""Chooses the settings that are likeliest to give a good model soon, for `init`."""

from bisect import bisect_right
from collections.abc import Mapping
from importlib.util import find_spec
from typing import Any, NamedTuple

from speechmill.config.loading import load_config
from speechmill.config.models.whisper import WhisperSettings
from speechmill.config.whole import Config
from speechmill.runtime.machine import Cost, Machine
from speechmill.workflow import costs

PATIENCE = 3600  # seconds, for a first result
DISK_SHARE = 0.8  # of what is free
LEAST_CLIPS = 100  # of a class, however long they take
START_UP = 20  # seconds, for Snakemake and the small jobs


class Size(NamedTuple):
    recordings: int
    clips: int
    seconds: float


class Advice(NamedTuple):
    settings: dict[str, Any]  # to lay over the config
    why: str
    seconds: float
    disk: float


def for_languages(classes: Mapping[str, Size], test: Size, machine: Machine, free: float) -> Advice:
    """Advise on a corpus with those classes and that test set. `free` is the bytes of disk."""
    settings: dict[str, Any] = {"split": {"train_per_class": "all"}}
    trains = bool(find_spec("torch"))
    if not trains:
        why = "torch is not installed, so this only prepares pictures; the `whisper` extra trains"
    elif not (hindrance := _against_whisper()):
        settings["train"] = ["whisper"]
        why = "whisper is pretrained, and by far the most accurate for its time"
    elif machine.gpu:
        settings |= {"train": ["main", "augmented", "tdnn"], "augment": {"mode": "online"}}
        why = f"a GPU trains three networks from scratch, for their ensemble; {hindrance}"
    else:
        settings["train"] = ["tdnn"]
        why = f"tdnn is the quickest to learn from scratch; {hindrance}"

    def needs(cap: int | None = None) -> tuple[float, float]:
        shares = [(min(1, cap / s.recordings) if cap else 1, s) for s in classes.values()]
        clips = round(test.clips + sum(share * size.clips for share, size in shares))
        seconds = test.seconds + sum(share * size.seconds for share, size in shares)
        return _total(_language_work(config, clips, seconds, trains), machine)

    def too_much(cap: int | None) -> bool:
        seconds, disk = needs(cap)
        return disk > DISK_SHARE * free or (trains and seconds > PATIENCE)

    config = load_config(settings)
    if not trains and too_much(None):
        config = load_config(settings := settings | {"augment": {"mode": "online"}})
        why += "; stored pictures would not fit on the disk"
    largest = max(size.recordings for size in classes.values())
    least = max(
        1,
        round(
            LEAST_CLIPS
            * sum(s.recordings for s in classes.values())
            / sum(s.clips for s in classes.values())
        ),
    )
    cap = max(least, bisect_right(range(1, largest + 1), False, key=too_much))
    if cap >= largest:
        return Advice(settings, why, *needs())
    limit = "fit on the disk" if needs()[1] > DISK_SHARE * free else "give a first model sooner"
    why += f"; at most {cap} recordings of a class, to {limit}"
    return Advice(settings | {"corpus": {"max_per_class": cap}}, why, *needs(cap))


def for_pairs(training: Size, test: Size, machine: Machine) -> Advice:
    preset = "published" if machine.gpu else "small"
    settings = {"enhancement": {"model": {"preset": preset}}}
    enhancement = load_config(settings).enhancement
    work = [costs.pairs(training.clips + test.clips, training.seconds + test.seconds)]
    work += [costs.scoring(test.clips, 2 * test.seconds)]
    if training.clips and find_spec("torch"):
        segments = max(training.clips, training.seconds / enhancement.segment_seconds)
        work += [
            enhancement.model.cost(segments),
            costs.enhancing(test.clips, test.seconds, small=preset == "small"),
        ]
    why = (
        "a GPU can train the published PHASEN"
        if machine.gpu
        else "only the small PHASEN learns on a CPU"
    )
    if not find_spec("torch"):
        why += "; torch is not installed, so only preparation can run until the `train` extra is"
    return Advice(settings, why, *_total(work, machine))


def _against_whisper() -> str:
    if not (find_spec("huggingface_hub") and find_spec("safetensors")):
        return "whisper is far more accurate, and needs the `whisper` extra"
    from huggingface_hub import constants, try_to_load_from_cache

    cached = try_to_load_from_cache(WhisperSettings.encoder, "model.safetensors")
    if constants.HF_HUB_OFFLINE and not isinstance(cached, str):
        return "whisper is far more accurate, and needs a download"
    return ""


def _language_work(config: Config, clips: int, seconds: float, trains: bool) -> list[Cost]:
    frontends = [config.frontend(name) for name in config.train]
    work = [costs.decoding(clips, seconds, rate) for rate in {f.rate for f in frontends}]
    work += [costs.pictures(f, clips) for f in frontends if f.reads_pngs] * 2  # PNGs and stores
    for name in config.train if trains else []:
        model = config.models[name]
        work += [model.cost(clips), costs.testing(model, config.frontend(name), clips)]
        work += [costs.embedding(clips, seconds)] * bool(model.pretrained)
    return work


def _total(work: list[Cost], machine: Machine) -> tuple[float, float]:
    """Seconds and bytes."""
    return START_UP + sum(map(machine.seconds_alone, work)), sum(c.bytes_written for c in work)
