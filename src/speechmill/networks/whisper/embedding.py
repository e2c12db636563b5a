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

PIECE_SECONDS = (1.0, 3.5)


@torch.inference_mode()
def embeddings_of(
    whisper: Whisper, hardware: Hardware, clips: Iterable[tuple[str, Samples]], pieces: bool = True
) -> Iterator[Tensor]:
    """[2, features] for each name and its samples, or [1, features] without `pieces`."""
    for batch in batched(clips, hardware.batch_size):
        names, sounds = zip(*batch, strict=True)
        views = [[whisper.mel(torch.tensor(own, device=hardware.device)[None]) for own in sounds]]
        if pieces:
            views.append([_piece(*own, whisper) for own in zip(names, views[0], strict=True)])
        with hardware.autocast():
            embeddings = torch.stack([whisper.embed_each(powers) for powers in views], 1)
        yield from embeddings.cpu()


def _piece(clip: str, power: Tensor, whisper: Whisper) -> Tensor:
    """The piece and its channel depend on the clip's name alone."""
    torch.manual_seed(stable_hash("degraded", clip))
    shortest, longest = (round(s * SPEECH_RATE / HOP) for s in PIECE_SECONDS)
    frames = min(power.shape[2], int(torch.randint(shortest, longest, ())))
    piece = power.narrow(2, int(torch.randint(power.shape[2] - frames + 1, ())), frames)
    return through_channel(piece, whisper.mel.hertz, noisy=0.7, narrow=0.6)
