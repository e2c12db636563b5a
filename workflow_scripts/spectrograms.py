"""Draws the PNGs of each WAV in a folder."""

from collections.abc import Iterator
from pathlib import Path

from speechmill.workflow.script import Output, run

from speechmill.config.settings import Frontend
from speechmill.runtime.processes import in_processes
from speechmill.spectrogram.draw import draw_clip
from speechmill.spectrogram.picture import png_name
from speechmill.spectrogram.png import encode_png
from speechmill.store.folders import WavFolder


def main(wavs: Path, picture: Frontend, pngs: Output, threads: int = 1) -> None:
    """Write a PNG of each view of each clip in the folder `wavs` to the folder `pngs`."""
    pngs.mkdir()
    sounds = WavFolder(wavs)

    def drawing(clip: str) -> Iterator[int]:
        """Draw one clip. It is a generator, so only the process that iterates it does the work."""
        for view, pixels in enumerate(draw_clip(sounds.read(clip), clip, picture)):
            (pngs / png_name(picture.shows, clip, view)).write_bytes(encode_png(pixels))
        yield 1

    processes = min(threads, len(sounds.clips))
    for _ in in_processes(lambda: map(drawing, sounds.clips), processes):
        pass  # each result only says that a clip is drawn


if __name__ == "__main__":
    run(main)
