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
    """How much audio a class or a split has."""

    recordings: int
    clips: int
    seconds: float


class Advice(NamedTuple):
    """The settings that were chosen, why, and what a run with them should take."""

    settings: dict[str, Any]  # to lay over the config
    why: str
    seconds: float
    disk: float  # bytes


def for_languages(classes: Mapping[str, Size], test: Size, machine: Machine, free: float) -> Advice:
    """Advise on a corpus with those classes and that test set. `free` is the free disk, in bytes.

    If the whole corpus would take too long or not fit, the recordings of each class are capped.
    """
    trains = bool(find_spec("torch"))
    settings, why = _choose_networks(machine, trains)
    config = load_config(settings)

    def needs(cap: int | None = None) -> tuple[float, float]:
        clips, seconds = _audio_used(classes, test, cap)
        return _total(_language_work(config, clips, seconds, trains), machine)

    def too_much(cap: int | None) -> bool:
        seconds, disk = needs(cap)
        return disk > DISK_SHARE * free or (trains and seconds > PATIENCE)

    if not trains and too_much(None):
        settings |= {"augment": {"mode": "online"}}
        config = load_config(settings)
        why += "; stored pictures would not fit on the disk"

    largest_class = max(size.recordings for size in classes.values())
    # The caps that are not too much come first, so their number is also the highest of them.
    highest_cap = bisect_right(range(1, largest_class + 1), False, key=too_much)
    cap = max(_lowest_cap(classes), highest_cap)
    if cap >= largest_class:
        return Advice(settings, why, *needs())
    _, uncapped_disk = needs()
    aim = "fit on the disk" if uncapped_disk > DISK_SHARE * free else "give a first model sooner"
    why += f"; at most {cap} recordings of a class, to {aim}"
    return Advice(settings | {"corpus": {"max_per_class": cap}}, why, *needs(cap))


def for_pairs(training: Size, test: Size, machine: Machine) -> Advice:
    """Advise on an enhancement corpus with those training and test pairs."""
    if machine.gpu:
        model: dict[str, Any] = {"preset": "published"}
        why = "a GPU can train the published PHASEN"
    else:
        model = {"preset": "light", "batch_size": 8}
        why = "the light preset learns soonest on a CPU"
    settings = {"enhancement": {"model": model}}
    enhancement = load_config(settings).enhancement
    work = [
        costs.pairs(training.clips + test.clips, training.seconds + test.seconds),
        costs.scoring(test.clips, 2 * test.seconds),  # the noisy audio, and the enhanced
    ]
    if not find_spec("torch"):
        why += "; torch is not installed, so only preparation can run until the `train` extra is"
    elif training.clips:
        segments = max(training.clips, training.seconds / enhancement.segment_seconds)
        work.append(enhancement.model.cost(segments))
        is_small = model["preset"] != "published"
        work.append(costs.enhancing(test.clips, test.seconds, small=is_small))
    return Advice(settings, why, *_total(work, machine))


def _choose_networks(machine: Machine, trains: bool) -> tuple[dict[str, Any], str]:
    """Return the settings that say which language networks to train, and the reason for them."""
    settings: dict[str, Any] = {"split": {"train_per_class": "all"}}
    if not trains:
        why = "torch is not installed, so this only prepares pictures; the `whisper` extra trains"
        return settings, why
    hindrance = _why_not_whisper()
    if not hindrance:
        settings["train"] = ["whisper"]
        why = "whisper is pretrained, and by far the most accurate for its time"
    elif machine.gpu:
        settings |= {"train": ["main", "augmented", "tdnn"], "augment": {"mode": "online"}}
        why = f"a GPU trains three networks from scratch, for their ensemble; {hindrance}"
    else:
        settings["train"] = ["tdnn"]
        why = f"tdnn is the quickest to learn from scratch; {hindrance}"
    return settings, why


def _why_not_whisper() -> str | None:
    """Return why whisper cannot be trained here, or None if it can."""
    if not (find_spec("huggingface_hub") and find_spec("safetensors")):
        return "whisper is far more accurate, and needs the `whisper` extra"
    from huggingface_hub import constants, try_to_load_from_cache

    cached = try_to_load_from_cache(WhisperSettings.encoder, "model.safetensors")
    if constants.HF_HUB_OFFLINE and not isinstance(cached, str):
        return "whisper is far more accurate, and needs a download"
    return None


def _lowest_cap(classes: Mapping[str, Size]) -> int:
    """Return how many recordings give about `LEAST_CLIPS` clips."""
    recordings = sum(size.recordings for size in classes.values())
    clips = sum(size.clips for size in classes.values())
    return max(1, round(LEAST_CLIPS * recordings / clips))


def _audio_used(classes: Mapping[str, Size], test: Size, cap: int | None) -> tuple[int, float]:
    """Return the clips and seconds in the test set and in at most `cap` recordings of a class."""
    clips: list[float] = []
    seconds: list[float] = []
    for size in classes.values():
        share = min(1, cap / size.recordings) if cap else 1
        clips.append(share * size.clips)
        seconds.append(share * size.seconds)
    return round(test.clips + sum(clips)), test.seconds + sum(seconds)


def _language_work(config: Config, clips: int, seconds: float, trains: bool) -> list[Cost]:
    """Return the cost of each stage of a run on that much audio."""
    frontends = [config.frontend(name) for name in config.train]
    rates = {frontend.rate for frontend in frontends}
    work = [costs.decoding(clips, seconds, rate) for rate in rates]
    pictures = [costs.pictures(frontend, clips) for frontend in frontends if frontend.reads_pngs]
    work += pictures + pictures  # once as PNGs, and again in stores
    if not trains:
        return work
    for name in config.train:
        model = config.models[name]
        work.append(model.cost(clips))
        work.append(costs.testing(model, config.frontend(name), clips))
        if model.embedded_by:
            work.append(costs.embedding(clips, seconds))
    return work


def _total(work: list[Cost], machine: Machine) -> tuple[float, float]:
    """Return the seconds that all the stages take, and the bytes that they write."""
    seconds = START_UP + sum(machine.seconds_alone(cost) for cost in work)
    disk = sum(cost.bytes_written for cost in work)
    return seconds, disk
