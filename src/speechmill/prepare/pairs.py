"""Decodes a shard's noisy and clean recordings into its store, mixing in noise where asked."""

import random
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from speechmill.audio.decode import AudioFile
from speechmill.audio.measure import SILENCE_DB, is_silent, sound_hash
from speechmill.audio.mix import mix
from speechmill.audio.samples import Samples
from speechmill.errors import SpeechmillError, UnusableAudio
from speechmill.job import Job
from speechmill.sampling import SPEECH_RATE
from speechmill.seeds import stable_hash
from speechmill.settings import Channel
from speechmill.store.database import write_store
from speechmill.store.waveforms import pair_key, waveform_record

MAX_SECONDS = 600
TEST_NOISE_SHARE = 0.2
ROUNDING = 2  # samples by which two files of one duration can differ after resampling


def store_pairs(
    job: Job,
    *,
    shard: str,
    recordings: list[list[Any]],
    channel: Channel,
    noises: Sequence[Sequence[str]] = (),
    snrs: Sequence[float] = (),
    seed: int = 0,
) -> None:
    receipts: dict[str, Any] = {}

    def decode(root: str, file: str) -> Samples:
        source = AudioFile(job.source(root, file), rate=SPEECH_RATE, channel=channel)
        return source.read(MAX_SECONDS + 1)

    @lru_cache(maxsize=8)
    def noise(file: str) -> Samples:
        try:
            return _audible(decode("noise", file))
        except UnusableAudio as reason:
            raise SpeechmillError(f"{job.source('noise', file)}: {reason}; remove it") from None

    def records() -> Iterator[tuple[str, bytes]]:
        for source, clean_file, noisy_file, name, test, *_ in recordings:
            try:
                clean = _audible(decode(f"{source}_clean", clean_file))
                if len(clean) > MAX_SECONDS * SPEECH_RATE:
                    raise UnusableAudio(f"too long: a pair may last {MAX_SECONDS} s")
                receipt = {"sound": sound_hash(clean)}
                if noisy_file:
                    noisy, clean = _matched(decode(f"{source}_noisy", noisy_file), clean)
                else:
                    draw = random.Random(stable_hash(seed, "mix", name)).random
                    whole = noise(noises[int(draw() * len(noises))][0])
                    stretch = _stretch(whole, len(clean), test, draw)
                    noisy, clean = mix(clean, stretch, snr_db=snrs[int(draw() * len(snrs))])
            except UnusableAudio as reason:
                receipts[name] = {"rejected": str(reason)}
                continue
            receipts[name] = receipt | {"samples": len(clean)}
            yield pair_key(name, "clean"), waveform_record(clean)
            yield pair_key(name, "noisy"), waveform_record(noisy)

    with job.publishing(job.layout.store("pairs", shard)) as store:
        write_store(store, records(), holds=f"int16 samples at {SPEECH_RATE} Hz")
    job.publish_json(job.layout.receipt("pairs", shard), receipts)


def _audible(samples: Samples) -> Samples:
    if is_silent(samples):
        raise UnusableAudio(f"silent: nothing above {SILENCE_DB} dBFS")
    return samples


def _matched(noisy: Samples, clean: Samples) -> tuple[Samples, Samples]:
    if abs(len(noisy) - len(clean)) > ROUNDING:
        raise UnusableAudio(
            f"unequal length: noisy is {len(noisy) / SPEECH_RATE:.4f} s "
            f"and clean is {len(clean) / SPEECH_RATE:.4f} s"
        )
    return noisy[: len(clean)], clean[: len(noisy)]


def _stretch(noise: Samples, length: int, test: bool, draw: Callable[[], float]) -> Samples:
    """A random stretch of noise. The end of each noise is heard only in the test set."""
    border = int(len(noise) * (1 - TEST_NOISE_SHARE))
    part = noise[border:] if test else noise[:border]
    return part[(int(draw() * len(part)) + np.arange(length)) % len(part)]
