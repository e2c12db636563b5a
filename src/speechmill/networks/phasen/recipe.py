"""Training PHASEN on segments of noisy and clean speech."""

from torch import Tensor

from speechmill.config.models.phasen import PhasenSettings
from speechmill.config.sampling import SPEECH_RATE
from speechmill.networks.phasen.light import Light
from speechmill.networks.phasen.module import PRESETS, Phasen, compressed_loss, level, stft
from speechmill.training.data import PairData
from speechmill.training.enhancement import EnhancementTask
from speechmill.training.task import Batch, Forward

CPU_MICRO_BATCHES = {"published": 1, "small": 4, "light": 16}
SHORT_CROP = 2 * SPEECH_RATE  # twice the steps on half a segment teach more


class Recipe(EnhancementTask):
    """The training of PHASEN, on the spectra of the noisy and the clean waves."""

    def __init__(self, settings: PhasenSettings, data: PairData) -> None:
        preset = settings.preset
        for_cpu = preset != "published"
        segment_samples = data.frontend.clip_samples
        crop = min(segment_samples, SHORT_CROP) if for_cpu else segment_samples
        super().__init__(data, remix=settings.remix, crop=crop)
        self.network = Light() if preset == "light" else Phasen(**PRESETS[preset])
        self.cpu_micro_batch = CPU_MICRO_BATCHES[preset]
        self.muon = for_cpu
        self.lost_speech = 1.0 if preset == "small" else 0.0
        self.set_schedule(settings, rate=3e-3 if for_cpu else 5e-4)

    def measure(self, forward: Forward, batch: Batch) -> dict[str, Tensor]:
        scale = level(batch["noisy"])
        estimate = forward(stft(batch["noisy"] / scale))
        clean = stft(batch["clean"] / scale)
        return {"loss": compressed_loss(estimate, clean, lost_speech=self.lost_speech)}
