"""Decodes a shard's noisy and clean recordings, mixing in noise where asked."""

import random
from collections.abc import Iterator, Sequence
from functools import lru_cache

from speechmill.audio.additive import is_additive
from speechmill.audio.align import in_step
from speechmill.audio.decode import AudioFile
from speechmill.audio.measure import SILENCE_DB, is_silent, sound_hash
from speechmill.audio.mix import Noise, mix
from speechmill.audio.samples import Samples
from speechmill.config.sampling import SPEECH_RATE
from speechmill.config.settings import Mixing
from speechmill.corpus.clips import Utterance
from speechmill.pairs.shards import PairSource
from speechmill.prepare.media import AnyOrder
from speechmill.prepare.shards import Roots, Source
from speechmill.runtime.errors import SilentAudio, SpeechmillError, UnreadableAudio, UnusableAudio
from speechmill.runtime.seeds import stable_hash

MAX_SECONDS = 600
NOISES_KEPT = 8
LOSSLESS = ("pcm_", "flac", "alac", "wavpack")


class PairDecoder:
    """Iterates over each pair's name, noisy and clean samples, and meanwhile fills `report`."""

    def __init__(
        self,
        pairs: Sequence[PairSource],
        noises: Sequence[Source],
        roots: Roots,
        mixing: Mixing,
    ) -> None:
        self.pairs, self.noises, self.roots = pairs, noises, roots
        self.mixing, self._media = mixing, AnyOrder(roots)
        self.report: list[Utterance] = []
        self.worth_retrying = False  # a file could not be read, for a reason that may pass
        self._bad_noises: dict[str, str] = {}
        self._noise = lru_cache(NOISES_KEPT)(self._read_noise)

    def __iter__(self) -> Iterator[tuple[str, Samples, Samples]]:
        sides = [pair.side(which) for pair in self.pairs for which in ("clean", "noisy")]
        with self._media.copies_of(sides):
            yield from self._pairs()

    def _pairs(self) -> Iterator[tuple[str, Samples, Samples]]:
        for pair in self.pairs:
            row = Utterance(pair.name, pair.noisy or pair.clean)
            try:
                noisy, clean, speech_hash = self._decode(pair)
            except UnusableAudio as reason:
                self.worth_retrying |= isinstance(reason, UnreadableAudio)
                self.report.append(row._replace(split="rejected", reason=str(reason)))
                continue
            additive = not pair.noisy or is_additive(noisy, clean)
            self.report.append(
                row._replace(samples=len(clean), speech_hash=speech_hash, additive=int(additive))
            )
            yield pair.name, noisy, clean

    def check_noises(self, noises: Sequence[Source]) -> None:
        """Report which of these cannot be used, although no mixture may have drawn them."""
        for noise in noises:
            if not self._noise(noise):
                reason = self._bad_noises[noise.name]
                self.report.append(Utterance(noise.name, noise.file, split="noise", reason=reason))

    def _decode(self, pair: PairSource) -> tuple[Samples, Samples, str]:
        clean, lossy = self._read(pair.side("clean"))
        if len(clean) > MAX_SECONDS * SPEECH_RATE:
            raise UnusableAudio(f"too long: a pair may last {MAX_SECONDS} s")
        if pair.noisy:
            noisy, also_lossy = self._read(pair.side("noisy"))
            return *in_step(noisy, clean, padded=(also_lossy, lossy)), sound_hash(clean)
        draw = random.Random(stable_hash(self.mixing.seed, "mix", pair.name)).random
        first, snrs = int(draw() * len(self.noises)), self.mixing.snrs
        for at in range(first - len(self.noises), first):  # a bad noise gives way to the next
            if self.noises[at].name not in self._bad_noises and (
                noise := self._noise(self.noises[at])
            ):
                stretch = noise.stretch(len(clean), draw(), test=pair.test_noise)
                return *mix(clean, stretch, snr_db=snrs[int(draw() * len(snrs))]), sound_hash(clean)
        raise SpeechmillError(
            f"enhancement.noise: nothing in {self.roots['noise']} can be used; "
            f"{self.noises[0].file}: {self._bad_noises[self.noises[0].name]}"
        )

    def _read(self, recording: Source) -> tuple[Samples, bool]:
        """The samples, and whether their codec is lossy."""
        try:
            with self._media.open(recording) as media:
                source = AudioFile(media, rate=SPEECH_RATE, channel=self.mixing.channel)
                samples = source.read(MAX_SECONDS + 1)
            if is_silent(samples):
                raise SilentAudio(f"silent: nothing above {SILENCE_DB} dBFS")
        except UnusableAudio as reason:
            side = recording.root.rpartition("_")[2]
            raise type(reason)(f"{reason} (the {side} file)") from None
        return samples, not source.codec.startswith(LOSSLESS)

    def _read_noise(self, noise: Source) -> Noise | None:
        try:
            return Noise(self._read(noise)[0])
        except UnusableAudio as reason:
            # One that could not be scanned either is scanned again by every run.
            self.worth_retrying |= isinstance(reason, UnreadableAudio) and bool(noise.content)
            self._bad_noises[noise.name] = str(reason)
            return None
