"""How many validation clips share a speaker with training, and what the leak meter reads.

The table has the columns file, language and speaker. Without one, a folder is a class, and
`--word` says which word of a file's name is its speaker. Each row is the mean of ten seeds.
"""

import argparse
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np

from benchmarks.harness import audio_files
from speechmill.audio.conditions import in_noise, piece_of
from speechmill.audio.decode import AudioFile
from speechmill.audio.resampling import resample
from speechmill.audio.samples import Samples
from speechmill.config.sampling import SPEECH_RATE
from speechmill.config.settings import SplitSettings
from speechmill.corpus.clips import Clip
from speechmill.corpus.recording import Recording
from speechmill.prepare.screen import screen
from speechmill.prepare.traits import Timbres, traits_of, write_traits
from speechmill.runtime.files import read_csv
from speechmill.runtime.seeds import stable_hash
from speechmill.split.copies import find_copies
from speechmill.split.leak import measure_voices
from speechmill.split.small_classes import divide_classes

SEEDS = 10
VARIANTS = {
    "a tenth faster": lambda samples: resample(samples, SPEECH_RATE * 11 // 10, SPEECH_RATE),
    "in noise": lambda samples: in_noise(samples, SPEECH_RATE),
    "a fragment": lambda samples: piece_of(samples, min(24_000, len(samples) * 3 // 4)),
}


class Said(NamedTuple):
    name: str
    label: str
    speaker: str
    samples: Samples


def report(title: str, corpus: list[Said], *, named: bool = False, tied: bool = True) -> None:
    """Split a corpus. With `named`, its speakers are given; without `tied`, they are ignored."""
    with TemporaryDirectory() as folder:
        path = Path(folder, "traits.npz")
        write_traits(path, [traits_of(own.name, own.samples, SPEECH_RATE) for own in corpus])
        timbres, copies = Timbres.read([path]), find_copies([path]).copies
    rows = [Recording(s.name, s.label, s.speaker if named else "", name=s.name) for s in corpus]
    decoded = [
        Clip(name, name, 0, len(samples) / SPEECH_RATE, recording=name, sound_hash=name)
        for name, _, _, samples in corpus
    ]
    clips = [clip for clip in screen(rows, [decoded], copies) if not clip.split]
    truth = {own.name: own.speaker for own in corpus}
    settings = SplitSettings("all", separate="speakers" if tied else "recordings")
    shared, readings = [], []
    for seed in range(SEEDS):
        split = divide_classes(clips, settings, "auto", seed=seed, timbres=timbres)
        training = {truth[clip.clip] for clip in split.train}
        shared.append(fmean(truth[clip.clip] in training for clip in split.val))
        placed = [c._replace(split=side) for side in ("train", "val") for c in getattr(split, side)]
        readings.append(measure_voices(placed, timbres)["val"])
    print(
        f"{title}: {fmean(shared):.0%} shared; the meter reads "
        f"{fmean(own['matched'] for own in readings):.0%}, and says LEAK "
        f"{sum(own['high'] for own in readings)} times"
    )


def hidden(corpus: list[Said]) -> list[Said]:
    return [own._replace(name=f"{stable_hash(own.name):016x}") for own in corpus]


def bilingual(corpus: list[Said]) -> list[Said]:
    """Deal each speaker's clips among two classes, for the speakers who have three or more."""
    speakers = np.array([own.speaker for own in corpus])
    frequent = [at for at in speakers.argsort() if (speakers == speakers[at]).sum() > 2]
    return [corpus[at]._replace(label="ab"[turn % 2]) for turn, at in enumerate(frequent)]


def read(options: argparse.Namespace) -> list[Said]:
    if options.table:
        rows = read_csv(options.table)
        listed = [(options.audio / row["file"], row["language"], row["speaker"]) for row in rows]
    else:
        files = audio_files(options.audio)
        listed = [(f, f.parent.name, f.stem.split("_")[options.word - 1]) for f in files]
    return [
        Said(file.stem, label, speaker, AudioFile(file, rate=SPEECH_RATE).read(10))
        for file, label, speaker in listed
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.voices", description=__doc__)
    parser.add_argument("audio", type=Path)
    parser.add_argument("--table", type=Path)
    parser.add_argument("--word", type=int, default=1)
    corpus = read(parser.parse_args())
    report("speakers given", corpus, named=True)
    report("as the files are named", corpus)
    report("names hidden", hidden(corpus))
    report("names hidden, speakers dealt among two classes", hidden(bilingual(corpus)))
    report("speakers ignored", corpus, tied=False)
    for kind, change in VARIANTS.items():
        originals = [own._replace(speaker=own.name) for own in corpus]
        changed = [
            own._replace(name=f"{own.name}+", samples=change(own.samples)) for own in originals
        ]
        report(f"every clip also {kind}, and shared with that", originals + changed)
        report("  the same, with the names hidden", hidden(originals + changed))
