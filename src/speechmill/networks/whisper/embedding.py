"""The embeddings that a head learns from: of each clip, and of a short, degraded piece of it."""

from collections.abc import Iterable, Iterator
from itertools import batched

import torch
from torch import Tensor

from speechmill.audio.samples import Samples
from speechmill.config.sampling import SPEECH_RATE
from speechmill.networks.channel import through_channel
from speechmill.networks.mel import HOP
from speechmill.networks.whisper.module import Whisper
from speechmill.runtime.seeds import stable_hash
from speechmill.training.hardware import Hardware

PIECE_SECONDS = (1.0, 3.5)  # the shortest and the longest


@torch.inference_mode()
def embeddings_of(
    whisper: Whisper, hardware: Hardware, clips: Iterable[tuple[str, Samples]], pieces: bool = True
) -> Iterator[Tensor]:
    """Yield the embeddings [views, features] of each clip, which is a name and its samples.

    The first view is the whole clip. With `pieces`, a second is a short, degraded piece of it.
    """
    for batch in batched(clips, hardware.batch_size):
        names, sounds = zip(*batch, strict=True)
        waves = (torch.tensor(sound, device=hardware.device) for sound in sounds)
        wholes = [whisper.mel(wave[None]) for wave in waves]
        with hardware.autocast():
            views = [whisper.embed_each(wholes)]
        if pieces:
            named = zip(names, wholes, strict=True)
            degraded = [_piece(name, power, whisper) for name, power in named]
            with hardware.autocast():
                # A head learns as much from thinned pieces, however short they are.
                views.append(whisper.embed_each(degraded, unthinned=1))
        yield from torch.stack(views, 1).cpu()


def _piece(clip: str, power: Tensor, whisper: Whisper) -> Tensor:
    """Return a random piece of a clip's mel power, as it would be over a random channel.

    The piece and its channel depend on the clip's name alone.
    """
    torch.manual_seed(stable_hash("degraded", clip))
    shortest, longest = (round(seconds * SPEECH_RATE / HOP) for seconds in PIECE_SECONDS)
    piece = random_piece(power, int(torch.randint(shortest, longest, ())))
    return through_channel(piece, whisper.mel.hertz, noisy=0.7, narrow=0.6)


def random_piece(power: Tensor, frames: int) -> Tensor:
    """Return at most so many frames of mel power [batch, bands, frames], from a random start."""
    frames = min(power.shape[2], frames)
    start = int(torch.randint(power.shape[2] - frames + 1, ()))
    return power.narrow(2, start, frames)
