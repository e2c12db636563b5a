"""Decodes a shard's noisy and clean recordings, and mixes those that have no noisy one."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from speechmill.audio.additive import is_additive
from speechmill.audio.align import in_step
from speechmill.audio.decode import AudioFile
from speechmill.audio.measure import SILENCE_DB, is_silent, sound_hash
from speechmill.audio.mix import measured_snr
from speechmill.audio.samples import Samples
from speechmill.config.sampling import SPEECH_RATE
from speechmill.config.settings import Mixing
from speechmill.corpus.clips import Sound, Utterance
from speechmill.pairs.mixing import Mixer
from speechmill.pairs.shards import PairSource
from speechmill.prepare.media import AnyOrder
from speechmill.prepare.shards import Roots, Source
from speechmill.runtime.errors import SilentAudio, UnreadableAudio, UnusableAudio

MAX_SECONDS = 600
LOSSLESS = ("pcm_", "flac", "alac", "wavpack")


class Decoded(NamedTuple):
    """A usable pair's samples."""

    name: str
    noisy: Samples
    clean: Samples
    dry: Samples | None = None  # the speech as it was, if the clean side has a room's early part


class PairDecoder:
    """An iterable of the usable pairs. Iterating also fills `report`, with a row for every pair."""

    def __init__(
        self, pairs: Sequence[PairSource], sounds: Sequence[Sound], roots: Roots, mixing: Mixing
    ) -> None:
        self.pairs = pairs
        self.channel = mixing.channel
        self._mixer = Mixer(sounds, roots, mixing)
        self._media = AnyOrder(roots)
        self.report: list[Utterance] = []
        self.worth_retrying = False  # a file could not be read, for a reason that may pass

    def __iter__(self) -> Iterator[Decoded]:
        sides = [pair.side(which) for pair in self.pairs for which in ("clean", "noisy")]
        with self._media.copies_of(sides):
            for pair in self.pairs:
                row = Utterance(pair.name, pair.noisy or pair.clean)
                try:
                    decoded, row = self._decode(pair, row)
                except UnusableAudio as reason:
                    self.worth_retrying |= isinstance(reason, UnreadableAudio)
                    self.report.append(row._replace(split="rejected", reason=str(reason)))
                    continue
                self.report.append(row._replace(samples=len(decoded.clean)))
                yield decoded
        self.worth_retrying |= self._mixer.worth_retrying

    def _decode(self, pair: PairSource, row: Utterance) -> tuple[Decoded, Utterance]:
        """Return a pair's samples, and its row with what was learnt of them."""
        speech, clean_is_lossy = self._read(pair.side("clean"))
        if len(speech) > MAX_SECONDS * SPEECH_RATE:
            raise UnusableAudio(f"too long: a pair may last {MAX_SECONDS} s")
        row = row._replace(speech_hash=sound_hash(speech))
        if not pair.noisy:
            noisy, clean, about = self._mixer.mix(pair.name, speech, test=pair.test_noise)
            dry = speech if "rir" in about else None
            return Decoded(pair.name, noisy, clean, dry), row._replace(**about)
        recorded, noisy_is_lossy = self._read(pair.side("noisy"))
        noisy, clean = in_step(recorded, speech, padded=(noisy_is_lossy, clean_is_lossy))
        additive = is_additive(noisy, clean)
        snr_db = measured_snr(noisy, clean) if additive else None
        snr = "" if snr_db is None else f"{snr_db:.1f}"
        return Decoded(pair.name, noisy, clean), row._replace(additive=int(additive), snr=snr)

    def _read(self, recording: Source) -> tuple[Samples, bool]:
        """Return a recording's samples, and whether its codec is lossy."""
        try:
            with self._media.open(recording) as media:
                source = AudioFile(media, rate=SPEECH_RATE, channel=self.channel)
                samples = source.read(MAX_SECONDS + 1)
            if is_silent(samples):
                raise SilentAudio(f"silent: nothing above {SILENCE_DB} dBFS")
        except UnusableAudio as reason:
            side = recording.root.rpartition("_")[2]
            raise type(reason)(f"{reason} (the {side} file)") from None
        return samples, not source.codec.startswith(LOSSLESS)
