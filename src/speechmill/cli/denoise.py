"""`speechmill denoise`: enhances noisy speech with a trained model, and writes it as WAV."""

import os
import shutil
import sys
from argparse import Namespace
from collections import Counter
from pathlib import Path
from tempfile import NamedTemporaryFile

import numpy as np

from speechmill.audio.decode import AudioFile
from speechmill.audio.depth import depth_of, write_deep_wav
from speechmill.audio.given import Media
from speechmill.audio.samples import write_wav
from speechmill.audio.signature import is_signed, sign
from speechmill.cli.files import (
    STANDARD,
    audio_in,
    each_file,
    opened,
    prepare_to_fork,
    processes_for,
)
from speechmill.config.sampling import SPEECH_RATE
from speechmill.config.settings import Channel
from speechmill.inference.denoiser import Denoiser
from speechmill.runtime.errors import SpeechmillError, UnusableAudio
from speechmill.runtime.files import replacing


def main(options: Namespace) -> int:
    """Enhance a file, a folder or standard input. Return 1 if any file could not be used."""
    if Path(options.output) == STANDARD:
        return _to_standard_output(Path(options.input), options)
    targets = _targets(Path(options.input), Path(options.output))
    processes = processes_for(len(targets))
    prepare_to_fork(processes)
    denoiser = _open(options)

    def denoise(source: Path) -> bool:
        """Enhance one file, and tell whether it was written."""
        try:
            with replacing(targets[source], durable=False) as draft:
                _write(draft, opened(source), denoiser, options)
                sign(draft)  # marks it as this command's, and so as safe to replace
        except UnusableAudio as reason:
            print(f"speechmill: {source}: {reason}", file=sys.stderr)
            return False
        return True

    outcomes = list(each_file(denoise, list(targets), 1 if denoiser.on_gpu else processes))
    written = outcomes.count(True)
    print(f"Wrote {written} of {len(targets)} file(s) to {options.output}")
    return 1 if written < len(targets) else 0


def _open(options: Namespace) -> Denoiser:
    return Denoiser(options.model, network=options.network, limit_db=options.limit)


def _to_standard_output(source: Path, options: Namespace) -> int:
    """Enhance into standard output, by way of a file, because a WAV states its length first."""
    if source.is_dir() or sys.stdout.isatty():
        raise SpeechmillError("the output - takes one file, and must be piped or redirected")
    with NamedTemporaryFile() as draft:
        try:
            _write(Path(draft.name), opened(source), _open(options), options)
        except UnusableAudio as reason:
            raise SpeechmillError(f"{source}: {reason}") from None
        shutil.copyfileobj(draft, sys.stdout.buffer)
    return 0


def _write(target: Path, source: Media, denoiser: Denoiser, options: Namespace) -> None:
    """Enhance `source` into a WAV at `target`. Each channel is enhanced by itself."""
    probe = AudioFile(source, rate=SPEECH_RATE)
    probe.read(max_seconds=0.01)  # to learn its rate, channels and depth
    depth = depth_of(probe.codec, probe.sample_format)
    rate = probe.source_rate if options.keep_rate else SPEECH_RATE
    channels: list[Channel | int] = [denoiser.channel]
    if options.keep_channels:
        channels = list(range(probe.source_channels))
    inputs = [AudioFile(source, rate=rate, channel=own, floats=bool(depth)) for own in channels]
    streams = [denoiser.denoise(samples, rate) for samples in inputs]
    blocks = (np.stack(together, 1) for together in zip(*streams, strict=True))
    if depth:
        write_deep_wav(target, blocks, rate, len(channels), depth)
    else:
        write_wav(target, blocks, rate, len(channels))


def _targets(given: Path, output: Path) -> dict[Path, Path]:
    """Return the output file for each input file."""
    if not (given == STANDARD or given.exists()):
        raise SpeechmillError(f"there is no file or folder {given}")
    if given.is_dir():
        if given.resolve() == output.resolve():
            raise SpeechmillError(f"{output} is the input folder; choose another for the output")
        files = _without_earlier_outputs(audio_in(given), output)
        targets = _distinct({file: output / file.relative_to(given) for file in files})
    elif output.is_dir() or not output.suffix:
        stem = "stdin" if given == STANDARD else given.stem
        targets = {given: output / f"{stem}.wav"}
    elif output.suffix.lower() == ".wav":
        targets = {given: output}
    else:
        raise SpeechmillError(f"{output}: the output is WAV, so name a .wav file or a folder")
    _refuse_to_overwrite(targets)
    return targets


def _without_earlier_outputs(files: list[Path], output: Path) -> list[Path]:
    """Leave out the files that this command wrote in `output`, unless there are no others."""
    folder = output.resolve()
    others = [
        file for file in files if not (file.resolve().is_relative_to(folder) and is_signed(file))
    ]
    return others or files


def _refuse_to_overwrite(targets: dict[Path, Path]) -> None:
    """Stop if an output would replace an input, or any file that this command did not write."""
    inputs = {os.path.realpath(file) for file in targets}
    for target in filter(os.path.lexists, targets.values()):
        is_input = os.path.realpath(target) in inputs
        if is_input or not is_signed(target):
            what = "is an input" if is_input else "is there already, and `denoise` did not make it"
            raise SpeechmillError(f"{target} {what}; choose another place for the output")


def _distinct(places: dict[Path, Path]) -> dict[Path, Path]:
    """Turn each input's place in the output folder into a .wav name that no other input gets.

    A WAV keeps its name. `a.mp3` becomes `a.wav`, or `a.mp3.wav` if another file has the stem `a`.
    """
    stems = Counter(str(place.with_suffix("")).casefold() for place in places.values())
    targets: dict[Path, Path] = {}
    taken: set[str] = set()
    wavs_first = sorted(places, key=lambda file: file.suffix != ".wav")
    for file in wavs_first:
        place = places[file]
        shares_stem = stems[str(place.with_suffix("")).casefold()] > 1
        stem = place.name if shares_stem and place.suffix != ".wav" else place.stem
        target = place.with_name(f"{stem}.wav")
        number = 1
        while str(target).casefold() in taken:
            number += 1
            target = place.with_name(f"{stem}.{number}.wav")
        taken.add(str(target).casefold())
        targets[file] = target
    return targets
