"""`speechmill denoise`."""

import os
import shutil
import sys
from argparse import Namespace
from collections import Counter
from pathlib import Path
from tempfile import NamedTemporaryFile

import numpy as np

from speechmill.audio.decode import AudioFile
from speechmill.audio.given import Media
from speechmill.audio.samples import write_wav
from speechmill.audio.signature import is_signed, sign
from speechmill.cli.files import STANDARD, audio_in, each_file, opened, without_threads
from speechmill.config.sampling import SPEECH_RATE
from speechmill.config.settings import Channel
from speechmill.inference.denoiser import Denoiser
from speechmill.runtime.errors import SpeechmillError, UnusableAudio
from speechmill.runtime.files import replacing


def main(options: Namespace) -> int:
    if Path(options.output) == STANDARD:
        return _to_standard_output(Path(options.input), options)
    targets = _targets(Path(options.input), Path(options.output))
    with without_threads():
        denoiser = Denoiser(options.model)

    def denoise(source: Path) -> bool:
        try:
            with replacing(targets[source], durable=False) as draft:
                _write(draft, opened(source), denoiser, options)
                sign(draft)
        except UnusableAudio as reason:
            print(f"speechmill: {source}: {reason}", file=sys.stderr)
            return False
        return True

    written = sum(each_file(denoise, list(targets), on_gpu=denoiser.hardware.is_gpu))
    print(f"Wrote {written} of {len(targets)} file(s) to {options.output}")
    return int(written < len(targets))


def _to_standard_output(source: Path, options: Namespace) -> int:
    """Through a file, because a WAV states its length first."""
    if source.is_dir() or sys.stdout.isatty():
        raise SpeechmillError("the output - takes one file, and must be piped or redirected")
    with NamedTemporaryFile() as draft:
        try:
            _write(Path(draft.name), opened(source), Denoiser(options.model), options)
        except UnusableAudio as reason:
            raise SpeechmillError(f"{source}: {reason}") from None
        shutil.copyfileobj(draft, sys.stdout.buffer)
    return 0


def _write(target: Path, source: Media, denoiser: Denoiser, options: Namespace) -> None:
    """Each channel is enhanced by itself."""
    first = AudioFile(source, rate=SPEECH_RATE)
    if options.keep_rate or options.keep_channels:
        first.read(max_seconds=0.1)
    rate = first.source_rate if options.keep_rate else SPEECH_RATE
    channels: list[Channel | int] = [denoiser.channel]
    if options.keep_channels:
        channels = list(range(first.source_channels))
    streams = [denoiser.denoise(AudioFile(source, rate=rate, channel=c), rate) for c in channels]
    blocks = (np.stack(together, 1) for together in zip(*streams, strict=True))
    write_wav(target, blocks, rate, len(channels))


def _targets(given: Path, output: Path) -> dict[Path, Path]:
    """Where each input goes. Only a file that this command wrote is ever replaced."""
    if not (given == STANDARD or given.exists()):
        raise SpeechmillError(f"there is no file or folder {given}")
    if given.is_dir():
        if given.resolve() == output.resolve():
            raise SpeechmillError(f"{output} is the input folder; choose another for the output")
        files, inside = audio_in(given), output.resolve()
        files = [
            f for f in files if not (f.resolve().is_relative_to(inside) and is_signed(f))
        ] or files
        targets = _distinct({file: output / file.relative_to(given) for file in files})
    elif output.is_dir() or not output.suffix:
        targets = {given: output / f"{'stdin' if given == STANDARD else given.stem}.wav"}
    elif output.suffix.lower() == ".wav":
        targets = {given: output}
    else:
        raise SpeechmillError(f"{output}: the output is WAV, so name a .wav file or a folder")
    inputs = {os.path.realpath(file) for file in targets}
    for target in filter(os.path.lexists, targets.values()):
        if (is_input := os.path.realpath(target) in inputs) or not is_signed(target):
            what = "is an input" if is_input else "is there already, and `denoise` did not make it"
            raise SpeechmillError(f"{target} {what}; choose another place for the output")
    return targets


def _distinct(places: dict[Path, Path]) -> dict[Path, Path]:
    """A WAV keeps its name. Another file keeps its suffix too, if its stem is not its alone."""
    stems = Counter(str(place.with_suffix("")).casefold() for place in places.values())
    targets: dict[Path, Path] = {}
    taken: set[str] = set()
    for file, place in sorted(places.items(), key=lambda item: item[0].suffix != ".wav"):
        alone = place.suffix == ".wav" or stems[str(place.with_suffix("")).casefold()] == 1
        stem = place.stem if alone else place.name
        target, number = place.with_name(f"{stem}.wav"), 1
        while str(target).casefold() in taken:
            target = place.with_name(f"{stem}.{(number := number + 1)}.wav")
        taken.add(str(target).casefold())
        targets[file] = target
    return targets
