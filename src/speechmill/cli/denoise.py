"""`speechmill denoise`."""

import sys
from argparse import Namespace
from collections import Counter
from pathlib import Path

from speechmill.audio.decode import AudioFile
from speechmill.audio.samples import write_wav
from speechmill.cli.files import audio_in, each_file
from speechmill.errors import SpeechmillError, UnusableAudio
from speechmill.evaluation.denoiser import Denoiser
from speechmill.sampling import SPEECH_RATE


def main(options: Namespace) -> int:
    targets = _targets(Path(options.input), Path(options.output))
    denoiser = Denoiser(options.model)

    def denoise(source: Path) -> bool:
        target = targets[source]
        target.parent.mkdir(parents=True, exist_ok=True)
        draft = target.with_name(f".{target.name}.draft")
        try:
            blocks = AudioFile(source, rate=SPEECH_RATE, channel=denoiser.channel)
            write_wav(draft, denoiser.denoise(blocks), SPEECH_RATE)
            draft.replace(target)
        except UnusableAudio as reason:
            print(f"speechmill: {source}: {reason}", file=sys.stderr)
            return False
        finally:
            draft.unlink(missing_ok=True)
        return True

    written = sum(each_file(denoise, list(targets), on_gpu=denoiser.hardware.is_gpu))
    print(f"Wrote {written} of {len(targets)} file(s) to {options.output}")
    return int(written < len(targets))


def _targets(given: Path, output: Path) -> dict[Path, Path]:
    """Where each input goes. No input is ever written over."""
    if not given.exists():
        raise SpeechmillError(f"there is no file or folder {given}")
    if given.is_dir():
        if given.resolve() == output.resolve():
            raise SpeechmillError(f"{output} is the input folder; choose another for the output")
        places = {
            file: output / file.relative_to(given) for file in audio_in(given, skip=str(output))
        }
    elif output.is_dir() or not output.suffix:
        places = {given: output / given.name}
    elif output.suffix.lower() == ".wav":
        places = {given: output}
    else:
        raise SpeechmillError(f"{output}: the output is WAV, so name a .wav file or a folder")
    uses = Counter(place.with_suffix("") for place in places.values())
    targets = {}
    for file, place in places.items():
        stem = place.stem if uses[place.with_suffix("")] == 1 else place.name  # a.mp3 beside a.ogg
        targets[file] = place if place == output else place.with_name(f"{stem}.wav")
    inputs = {file.resolve() for file in places}
    if clash := next((target for target in targets.values() if target.resolve() in inputs), None):
        raise SpeechmillError(f"{clash} is an input; choose another place for the output")
    return targets
