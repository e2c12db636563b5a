"""Draws the PNGs of each WAV in a folder."""

from pathlib import Path

from speechmill.workflow.script import Output, run

from speechmill.settings import Frontend
from speechmill.spectrogram.draw import draw_clip
from speechmill.spectrogram.picture import png_name
from speechmill.spectrogram.png import encode_png
from speechmill.store.folders import read_wavs


def main(wavs: Path, picture: Frontend, pngs: Output) -> None:
    pngs.mkdir()
    for clip, samples in read_wavs(wavs):
        for view, pixels in enumerate(draw_clip(samples, clip, picture)):
            (pngs / png_name(picture.shows, clip, view)).write_bytes(encode_png(pixels))


if __name__ == "__main__":
    run(main)
