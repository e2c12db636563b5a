"""Each built-in network's training task, on stores of made-up sound."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from speechmill.audio.non_speech import non_speech
from speechmill.audio.samples import fill
from speechmill.config.models.base import Network
from speechmill.config.models.cnn import CnnSettings
from speechmill.config.models.phasen import PhasenSettings
from speechmill.config.models.tdnn import TdnnSettings
from speechmill.config.settings import AudioSettings, AugmentSettings, Frontend, Mode, Schedule
from speechmill.config.whole import default_models
from speechmill.corpus.clips import Clip, Segment
from speechmill.networks.recipes import recipe_for
from speechmill.networks.whisper.module import Whisper
from speechmill.networks.whisper.pretrained import save_encoder
from speechmill.spectrogram.draw import draw_clip
from speechmill.spectrogram.picture import png_name
from speechmill.spectrogram.png import encode_png
from speechmill.store.database import write_store
from speechmill.store.datum import encoded_datum
from speechmill.store.waveforms import pair_key, waveform_record
from speechmill.training.data import LanguageData, PairData
from speechmill.training.language import LanguageTask
from speechmill.training.task import Example, Task

LABELS = ["a", "b", "c", "d"]
STEPS = 100_000
AUDIO = AudioSettings()
SEGMENT_SECONDS, BRIEF_SEGMENT_SECONDS = 4.0, 0.5
# It makes a task. Given True, for brief, the examples may be shorter than in a real training.
Make = Callable[[bool], Task]


def made_up_tasks(folder: Path) -> dict[str, Make]:
    """Return a function that makes the task of each built-in network, by the network's name.

    This writes one store in `folder`, which holds the records of them all.
    """
    clips = _write_made_up_store(folder)

    def language(network: Network, mode: Mode, brief: bool) -> Task:
        frontend = network.frontend(AUDIO, AugmentSettings(mode=mode), 0)
        data = LanguageData(clips, LABELS, [folder], frontend)
        return recipe_for(replace(network, steps=STEPS), data)

    def enhancer(network: PhasenSettings, brief: bool) -> Task:
        audio = AudioSettings(clip_seconds=BRIEF_SEGMENT_SECONDS if brief else SEGMENT_SECONDS)
        segments = [Segment("train", clip.clip, "0", 0) for clip in clips]
        data = PairData(segments, [folder], Frontend("waveform", audio))
        return recipe_for(replace(network, steps=STEPS), data)

    def tuned(brief: bool) -> Task:
        encoder = folder / "encoder.pt"
        save_encoder(encoder, _made_up_whisper(width=384, heads=6, depth=3))
        network = replace(default_models()["tiny"], steps=STEPS)
        frontend = network.frontend(AUDIO, AugmentSettings(), 0)
        return recipe_for(network, LanguageData(clips, LABELS, [folder], frontend, encoder=encoder))

    speech = LanguageData(clips, LABELS, [folder], Frontend("waveform", AUDIO))
    return {
        "cnn, compact": partial(language, CnnSettings(preset="compact"), "stored"),
        "cnn, online": partial(
            language, CnnSettings(preset="compact", pictures="augmented"), "online"
        ),
        "cnn, modern": partial(language, CnnSettings(preset="modern"), "stored"),
        "cnn, caffe": partial(language, CnnSettings(preset="caffe"), "stored"),
        "tdnn": partial(language, TdnnSettings(), "stored"),
        "whisper": lambda brief: _WhisperTask(speech),
        "whisper, tuned": tuned,
        "phasen, light": partial(enhancer, PhasenSettings(preset="light")),
        "phasen, small": partial(enhancer, PhasenSettings(preset="small")),
        "phasen, published": partial(enhancer, PhasenSettings()),
    }


def _write_made_up_store(folder: Path) -> list[Clip]:
    """Store made-up sounds as pictures, waveforms and noisy pairs, and return their clips."""
    plain = Frontend("plain", AUDIO)
    length = Frontend("waveform", AUDIO).clip_samples
    sounds = [fill(sound, length) for sound in non_speech([2])]
    records = {}
    clips = []
    for at, samples in enumerate(sounds):
        name = str(at)
        [picture] = draw_clip(samples, "", plain)
        waveform = waveform_record(samples)
        noisy = samples // 2 + sounds[at - 1] // 2  # the sound before it is the noise
        records[png_name("plain", name, 0)] = encoded_datum(encode_png(picture))
        records[name] = waveform
        records[pair_key(name, "clean")] = waveform
        records[pair_key(name, "noisy")] = waveform_record(noisy)
        clips.append(Clip(name, "", label=LABELS[at % len(LABELS)], split="train", shard="0"))
    write_store(folder, records.items())
    return clips


def _made_up_whisper(*, width: int, heads: int, depth: int) -> Whisper:
    """Return a Whisper with a frozen encoder of random weights."""
    network = Whisper(classes=len(LABELS), bands=80, width=width, heads=heads, depth=depth)
    network.encoder.requires_grad_(False)
    network.encoder.embed_positions["weight"].normal_(0, 0.1)  # nothing else initialises them
    return network


class _WhisperTask(LanguageTask):
    """A task that embeds clips and trains the head in one step.

    The encoder has whisper-small's size but random weights, so there is nothing to download.
    """

    cpu_micro_batch = 2

    def __init__(self, data: LanguageData) -> None:
        super().__init__(data)
        self.network = _made_up_whisper(width=768, heads=12, depth=10)
        self.set_schedule(Schedule(steps=STEPS), rate=1e-3)

    def example(self, index: int, seed: int) -> Example:
        return {"input": self.train.samples(index).copy(), "label": self.classes[index]}

    def val_example(self, index: int, view: int) -> Example:
        return self.example(index, 0)
