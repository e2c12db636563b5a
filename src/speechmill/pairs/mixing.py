"""Makes the fixed mixture of a clean recording, and the blocks of noise that training mixes in."""

import random
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from speechmill.audio.decode import AudioFile
from speechmill.audio.measure import is_silent
from speechmill.audio.mix import Noise, Wave, as_pair, at_snr
from speechmill.audio.rooms import in_room, trimmed_response
from speechmill.audio.samples import FULL_SCALE, Samples, Tape
from speechmill.config.sampling import NOISE_BLOCK, SPEECH_RATE
from speechmill.config.settings import Channel, Mixing
from speechmill.corpus.clips import Sound
from speechmill.corpus.scan import unchanged
from speechmill.pairs.sounds import Lottery
from speechmill.prepare.shards import Roots
from speechmill.runtime.errors import SpeechmillError, UnreadableAudio, UnusableAudio
from speechmill.runtime.seeds import stable_hash

HEAD = 600 * SPEECH_RATE  # samples of a sound that fixed mixtures are taken from
SOUNDS_KEPT = 8


class Mixture(NamedTuple):
    """A noisy and clean pair, with what was mixed into it, as the columns of an `Utterance`."""

    noisy: Samples
    clean: Samples
    about: dict[str, Any]


class Mixer:
    """A maker of fixed mixtures. The seed and a pair's name decide all that is drawn for it."""

    def __init__(self, sounds: Sequence[Sound], roots: Roots, mixing: Mixing) -> None:
        self.roots, self.mixing = roots, mixing
        self.worth_retrying = False  # a file could not be read, for a reason that may pass
        self._bad: dict[Sound, str] = {}  # why each cannot be used
        self._noise = lru_cache(SOUNDS_KEPT)(self._read_noise)
        self._lotteries = {
            (is_room, side): Lottery(
                [own for own in sounds if own.is_room == is_room and own.side in (side, "both")]
            )
            for is_room in (False, True)
            for side in ("train", "test")
        }

    def mix(self, name: str, speech: Samples, *, test: bool) -> Mixture:
        """Put the speech into a room and add a noise, as far as there are any for its side."""
        side = "test" if test else "train"
        ticket = stable_hash(self.mixing.seed, "mix", name)
        target: Wave = speech / FULL_SCALE
        heard = target
        about = {}
        if (rooms := self._lotteries[True, side]).sounds:
            room, response = self._first_usable(rooms, ticket, self._read_room)
            heard, target = in_room(target, response)
            about["rir"] = room.file
        if (noises := self._lotteries[False, side]).sounds:
            source, noise = self._first_usable(noises, ticket, self._noise)
            draw = random.Random(ticket).random
            place, snr_db = draw(), self.mixing.snr_at(draw())
            stretch = noise.stretch(len(speech), place, test=test)
            if not stretch.any():
                raise UnusableAudio("too short: it ends before its noise can be heard")
            heard = heard + at_snr(heard, stretch / FULL_SCALE, snr_db)
            offset = noise.offset(place, test=test) / SPEECH_RATE
            about |= {"noise": source.file, "offset": f"{offset:.3f}", "snr": f"{snr_db:g}"}
        return Mixture(*as_pair(heard, target), about)

    def _first_usable[Read](
        self, lottery: Lottery, ticket: int, read: Callable[[Sound], Read]
    ) -> tuple[Sound, Read]:
        """Return the sound that a pair ranks first, and what `read` gives. A bad one gives way."""
        for sound in lottery.ranked_by(ticket):
            if sound in self._bad:
                continue
            try:
                return sound, read(sound)
            except UnusableAudio as reason:
                self._bad[sound] = str(reason)
                self.worth_retrying |= may_pass(sound, reason)
        first = lottery.sounds[0]
        which = "held out in" if first.side == "test" and first.root != "test_noise" else "in"
        raise SpeechmillError(
            f"enhancement.{first.root}: nothing {which} {self.roots[first.root]} can be used; "
            f"mend or remove {first.file}: {self._bad[first]}"
        )

    def _read_noise(self, sound: Sound) -> Noise:
        with _opened(sound, self.roots, self.mixing.channel) as tape:
            return Noise(tape.read(HEAD), is_shared=sound.side == "both")

    def _read_room(self, sound: Sound) -> Samples:
        with _opened(sound, self.roots, self.mixing.channel) as tape:
            return trimmed_response(tape.read(HEAD))


def training_blocks(sound: Sound, roots: Roots, channel: Channel) -> Iterator[Samples]:
    """Yield a room's response, or the audible blocks of a noise, less what the test set has.

    Raises `UnusableAudio` for a sound that cannot be used, on whichever side it is.
    """
    with _opened(sound, roots, channel) as tape:
        if sound.is_room:
            blocks: Iterator[Samples] = iter([trimmed_response(tape.read(HEAD))])
        else:
            head = Noise(tape.read(HEAD), is_shared=sound.side == "both").part(test=False)
            every_block = chain(_blocks(Tape([head])), _blocks(tape))
            blocks = (block for block in every_block if not is_silent(block))
        if sound.side != "test":
            yield from blocks


def may_pass(sound: Sound, reason: UnusableAudio) -> bool:
    """Tell whether another try is worth it. A file that could not be scanned gets one anyway."""
    return isinstance(reason, UnreadableAudio) and bool(sound.content)


def _blocks(tape: Tape) -> Iterator[Samples]:
    while len(block := tape.read(NOISE_BLOCK)):
        yield block


@contextmanager
def _opened(sound: Sound, roots: Roots, channel: Channel) -> Iterator[Tape]:
    """Give a sound's samples at 16 kHz. The mean of several microphones would be no room's."""
    path = Path(roots[sound.root], sound.file)
    with unchanged(path, sound.content):
        yield Tape(AudioFile(path, rate=SPEECH_RATE, channel="first" if sound.is_room else channel))
