"""The embeddings that a head learns from: of each clip, and of a short, degraded piece of it."""

import torch
from torch import Tensor

from speechmill.audio.samples import Samples
from speechmill.networks.channel import through_channel
from speechmill.networks.mel import HOP
from speechmill.networks.whisper.module import Whisper
from speechmill.sampling import SPEECH_RATE
from speechmill.seeds import stable_hash
from speechmill.training.hardware import Hardware

PIECE_SECONDS = (1.0, 3.5)


@torch.inference_mode()
def embeddings_of(whisper: Whisper, hardware: Hardware, samples: Samples, clip: str) -> Tensor:
    """[2, features]. The piece and its channel depend on the clip's name alone."""
    torch.manual_seed(stable_hash("degraded", clip))
    power = whisper.mel(torch.tensor(samples, device=hardware.device)[None])
    shortest, longest = (round(s * SPEECH_RATE / HOP) for s in PIECE_SECONDS)
    frames = min(power.shape[2], int(torch.randint(shortest, longest, ())))
    piece = power.narrow(2, int(torch.randint(power.shape[2] - frames + 1, ())), frames)
    degraded = through_channel(piece, whisper.mel.hertz, noisy=0.7, narrow=0.6)
    with hardware.autocast():
        return torch.cat([whisper.embed(power), whisper.embed(degraded)]).cpu()
