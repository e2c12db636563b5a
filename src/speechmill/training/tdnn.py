"""Training the TDNN on random crops."""

from speechmill.layout import Layout
from speechmill.models.tdnn import Tdnn
from speechmill.settings import Frontend, TdnnSettings
from speechmill.training.language import LanguageTask
from speechmill.training.task import Example


class TdnnTask(LanguageTask):
    cpu_batch = 64
    label_smoothing = 0.1

    def __init__(self, layout: Layout, frontend: Frontend, settings: TdnnSettings) -> None:
        super().__init__(layout, frontend)
        self.network = Tdnn(classes=len(self.labels), width=settings.width)
        self.crop = min(round(settings.crop_seconds * frontend.rate), frontend.clip_samples)
        self.set_schedule(settings, epochs=100, min_steps=3000, rate=3e-3)

    def example(self, index: int, seed: int) -> Example:
        start = seed % (self.frontend.clip_samples - self.crop + 1)
        crop = self.train.samples(index)[start : start + self.crop]
        return {"input": crop.copy(), "label": self.classes[index]}

    def val_example(self, index: int, view: int) -> Example:
        return {"input": self.val.samples(index).copy()}
