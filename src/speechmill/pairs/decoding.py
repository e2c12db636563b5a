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
    """An iterable of each usable pair's name, noisy samples and clean samples.

    Iterating also fills `report`, with a row for every pair.
    """

    def __init__(
        self,
        pairs: Sequence[PairSource],
        noises: Sequence[Source],
        roots: Roots,
        mixing: Mixing,
    ) -> None:
        self.pairs = pairs
        self.noises = noises
        self.roots = roots
        self.mixing = mixing
        self._media = AnyOrder(roots)
        self.report: list[Utterance] = []
        self.worth_retrying = False  # a file could not be read, for a reason that may pass
        self._bad_noises: dict[str, str] = {}  # by name, why each cannot be used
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
                if isinstance(reason, UnreadableAudio):
                    self.worth_retrying = True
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
        """Return a pair's noisy and clean samples, and a hash of the clean file's sound."""
        speech, clean_is_lossy = self._read(pair.side("clean"))
        if len(speech) > MAX_SECONDS * SPEECH_RATE:
            raise UnusableAudio(f"too long: a pair may last {MAX_SECONDS} s")
        if pair.noisy:
            recorded, noisy_is_lossy = self._read(pair.side("noisy"))
            noisy, clean = in_step(recorded, speech, padded=(noisy_is_lossy, clean_is_lossy))
        else:
            noisy, clean = self._mix(pair, speech)
        return noisy, clean, sound_hash(speech)

    def _mix(self, pair: PairSource, speech: Samples) -> tuple[Samples, Samples]:
        """Return noisy and clean samples, with a noise and an SNR drawn by the pair's name."""
        draw = random.Random(stable_hash(self.mixing.seed, "mix", pair.name)).random
        count = len(self.noises)
        first = int(draw() * count)
        for step in range(count):  # a bad noise gives way to the next
            source = self.noises[(first + step) % count]
            if source.name in self._bad_noises:
                continue
            noise = self._noise(source)
            if not noise:
                continue
            stretch = noise.stretch(len(speech), draw(), test=pair.test_noise)
            snr_db = self.mixing.snrs[int(draw() * len(self.mixing.snrs))]
            return mix(speech, stretch, snr_db=snr_db)
        raise SpeechmillError(
            f"enhancement.noise: nothing in {self.roots['noise']} can be used; "
            f"{self.noises[0].file}: {self._bad_noises[self.noises[0].name]}"
        )

    def _read(self, recording: Source) -> tuple[Samples, bool]:
        """Return a recording's samples, and whether its codec is lossy."""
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
        """Return a decoded noise; or note why it cannot be used, and return None."""
        try:
            samples, _ = self._read(noise)
            return Noise(samples)
        except UnusableAudio as reason:
            # One that could not be scanned either is scanned again by every run.
            if isinstance(reason, UnreadableAudio) and noise.content:
                self.worth_retrying = True
            self._bad_noises[noise.name] = str(reason)
            return None
