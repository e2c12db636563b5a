"""A simulation of `prepare` on many cores: the real Snakemake and DAG, with jobs that only sleep.

Each kind of job is first timed for real, with one thread and with two. Its sleep follows Amdahl's
law through those two times. So nothing is said of how disks or memory bear that many jobs.
"""

import argparse
import re
from collections import defaultdict
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import yaml

from benchmarks.harness import REPOSITORY, SPEECHMILL, Bench, audio_files, timed
from speechmill.audio.samples import write_wav
from speechmill.prepare.shards import suited_count
from speechmill.runtime.files import write_csv

# Seconds for each clip, from `python -m benchmarks.splitting`, of the jobs over the whole corpus.
A_CLIP = {"copies": 2.7e-5, "screen": 2.3e-5, "split": 1.1e-4, "audit": 1.8e-5, "rejected": 5e-6}
A_CLIP["clip_table"] = 1e-6
SNAKEFILE = """
import speechmill.runtime.machine
speechmill.runtime.machine.usable_cores = lambda: {cores}
from speechmill.workflow import command as commands, console
real, console.summarise, console.check_space = commands.command, id, lambda *_: ""
commands.command = lambda engine, script, *rest, **named: {command}
include: "{home}/Snakefile"
"""
# Makes a job's outputs, empty, and sleeps for its milliseconds in series and in parallel.
SLEEPER = """
rule=$1 threads=1
for word; do
  case $word in --*) option=${word#--}; continue; esac
  case $word in */augmented/*) rule=$1_augmented; esac
  case $1.$option in
    *.threads) threads=$word;;
    convert.wavs|spectrograms.pngs) mkdir $word; echo {} > $word/.contents.json;;
    convert.decoded|convert.traits|pack.store|copies.copies|screen.clips|rejected.table) : > $word;;
    copies.common|clip_table.table) : > $word;;
    split.clips|split.lists|split.labels|split.summary|audit.summary|audit.table) : > $word;;
  esac
done
. ./lengths/$rule
exec sleep $((serial + parallel / threads))e-3
"""
Lengths = dict[str, tuple[float, float]]  # seconds in series, and seconds that threads share


def prepare(work: Path, config: dict[str, object], command: str, cores: int, *more: str) -> float:
    text = SNAKEFILE.format(command=command, cores=cores, home=REPOSITORY)
    (work / "Snakefile").write_text(text)
    (work / "config.yaml").write_text(yaml.safe_dump(config))
    arguments = ["prepare", "-j", cores, "--configfile", "config.yaml", *more]
    profile = ["--workflow-profile", REPOSITORY / "profiles/default"]
    return timed([*SPEECHMILL[:2], "snakemake", *profile, *arguments], work)


def measure(bench: Bench, clips: int) -> Lengths:
    """Of the jobs of one shard of so many clips, each alone on the machine."""
    config = {"output": "real", "shards": 1, "corpus": {"audio": str(bench.corpus(clips))}}
    command = "'/usr/bin/time -a -o times -f \"%e %C\" ' + real(engine, script, *rest, **named)"
    times = defaultdict(list)
    for threads in (1, 2) * options.repeats:
        bench.clear("real")
        every = [f"{rule}={threads}" for rule in ("convert", "spectrograms", "pack")]
        prepare(bench.work, config, command, threads, "--set-threads", *every)
        for line in (bench.work / "times").read_text().splitlines():
            rule = re.findall(r"/(\w+)\.py ", line)[0] + "_augmented" * ("/augmented/" in line)
            times[rule, threads].append(float(line.split()[0]))
        (bench.work / "times").unlink()
    lengths = {}
    for rule in {rule for rule, _ in times}:
        one, two = (median(times[rule, threads]) for threads in (1, 2))
        shared = 0 if rule in A_CLIP else min(one, max(0, 2 * (one - two)))
        lengths[rule] = one - shared, shared
    return lengths


def simulate(bench: Bench, lengths: Lengths, clips: int) -> None:
    (work := bench.work / str(clips)).mkdir()
    for folder in ("audio", "lengths"):
        (work / folder).mkdir()
    for number in range(clips):  # they are only listed and hashed
        write_wav(work / f"audio/{number}.wav", [], 8000 + number)
    write_csv(
        work / "labels.csv",
        ["file", "language"],
        ((f"{n}.wav", f"l{n % 176}") for n in range(clips)),
    )
    (work / "sleeper").write_text(SLEEPER)
    shards, job_time = suited_count(clips, files=clips), 0.0
    for rule, (serial, shared) in lengths.items():
        serial += A_CLIP.get(rule, 0) * clips
        job_time += (serial + shared) * (1 if rule in A_CLIP else shards)
        (work / "lengths" / rule).write_text(
            f"serial={serial * 1e3:.0f} parallel={shared * 1e3:.0f}"
        )
    config = {"corpus": {"audio": "audio", "labels": "labels.csv"}}
    rounds = []
    for _ in range(options.repeats):
        bench.clear(f"{clips}/results")
        rounds.append(prepare(work, config, "'sh sleeper ' + script.stem", options.cores))
    ideal, took = job_time / options.cores, median(rounds)
    print(
        f"{clips} clips: {took:.1f} s ({min(rounds):.1f} to {max(rounds):.1f}); job time / "
        f"{options.cores} is {ideal:.1f} s; {took / ideal:.2f} times, {took - ideal:.1f} s more"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.many_cores", description=__doc__)
    parser.add_argument("corpus", type=Path, help="recordings of 10 s, to time the jobs on")
    parser.add_argument("--clips", type=int, nargs="+", default=[1000, 66_176])
    parser.add_argument("--cores", type=int, default=32)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    with TemporaryDirectory(prefix="sim") as folder:
        bench = Bench(Path(folder), audio_files(options.corpus), 0, 0, 20, 2)
        for clips in options.clips:
            lengths = measure(bench, clips // suited_count(clips, files=clips))
            for rule, (serial, shared) in sorted(lengths.items()):
                print(f"{rule}: {serial:.2f} s + {shared:.2f} s / threads")
            simulate(bench, lengths, clips)
