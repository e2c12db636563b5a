"""Times each of speechmill's paths beside its rival, on any folder of speech."""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import data_rows, format_rows, model_rows
from benchmarks.harness import REPOSITORY, Bench, as_opus, as_wav16k, audio_files, compare
from speechmill.runtime.machine import usable_cores

ROWS = data_rows.ROWS | format_rows.ROWS | model_rows.ROWS

if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("corpus", type=Path, nargs="?", default=REPOSITORY / "demo/trainingdata")
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=list(ROWS))
    parser.add_argument("--clips", type=int, default=100)
    parser.add_argument(
        "--rival-clips", type=int, help="give slow rivals fewer; rates are compared"
    )
    parser.add_argument("--views", type=int, default=20)
    parser.add_argument("--wav", action="store_true", help="convert the corpus to 16 kHz WAV first")
    parser.add_argument("--opus", action="store_true", help="or to Opus, at 48 kHz and 32 kb/s")
    parser.add_argument("--cores", type=int, default=usable_cores())
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    with TemporaryDirectory() as folder:
        sources = audio_files(options.corpus)[: options.clips]
        if options.wav:
            sources = as_wav16k(sources, Path(folder, "wav16k"))
        elif options.opus:
            sources = as_opus(sources, Path(folder, "opus"))
        rival_clips = min(options.clips, options.rival_clips or options.clips)
        bench = Bench(
            Path(folder), sources, options.clips, rival_clips, options.views, options.cores
        )
        print(f"{options.clips} clips, {options.views} views, {options.cores} cores")
        print(f"{'path':<14}{'ours':>9} {'':<11}{'rival':<14}{'theirs':>9}{'ratio':>10}  (spread)")
        for name in options.rows:
            compare(name, ROWS[name](bench), options.repeats)
