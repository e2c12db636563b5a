"""Training the TDNN on random crops."""

from speechmill.config.models.tdnn import TdnnSettings
from speechmill.networks.tdnn.module import Tdnn
from speechmill.training.data import LanguageData
from speechmill.training.language import LanguageTask
from speechmill.training.task import Example


class Recipe(LanguageTask):
    """The training of the TDNN: on random crops with Muon, and validated on whole clips."""

    cpu_micro_batch = 64
    label_smoothing = 0.1
    weight_decay = 0.15
    muon = True

    def __init__(self, settings: TdnnSettings, data: LanguageData) -> None:
        super().__init__(data)
        self.network = Tdnn(classes=len(self.labels), width=settings.width)
        crop_samples = round(settings.crop_seconds * self.frontend.rate)
        self.crop = min(crop_samples, self.frontend.clip_samples)
        self.set_schedule(settings, rate=4e-3)

    def example(self, index: int, seed: int) -> Example:
        start = seed % (self.frontend.clip_samples - self.crop + 1)
        crop = self.train.samples(index)[start : start + self.crop]
        return {"input": crop.copy(), "label": self.classes[index]}

    def val_example(self, index: int, view: int) -> Example:
        return {"input": self.val.samples(index).copy()}
