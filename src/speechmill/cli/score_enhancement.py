"""Scores an enhancement model on pairs, or on noisy recordings alone, for `speechmill evaluate`."""

from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import numpy as np

from speechmill.audio.decode import AudioFile
from speechmill.audio.measure import SILENCE_DB, is_silent
from speechmill.audio.samples import Samples, Tape
from speechmill.cli.files import audio_in, each_file
from speechmill.cli.scoring import PROCESSES, Scores, account_for, rows_to_score, shard_count
from speechmill.config.sampling import SPEECH_RATE
from speechmill.config.whole import Config
from speechmill.corpus.clips import Utterance
from speechmill.evaluation.dnsmos import WINDOW, dnsmos, has_dnsmos
from speechmill.evaluation.measures import Conditions, Quality, gains, summary_of
from speechmill.inference.denoiser import Denoiser
from speechmill.pairs.decoding import PairDecoder
from speechmill.pairs.reading import read_pairs
from speechmill.pairs.screen import screen_pairs
from speechmill.pairs.shards import PairSource, deal_pairs
from speechmill.pairs.table import PairTable
from speechmill.prepare.own_columns import own_columns_of
from speechmill.runtime.errors import SilentAudio, SpeechmillError, UnusableAudio
from speechmill.workflow.inputs import sounds_of

PIECE = 60 * WINDOW  # samples of a recording that are held at once: nine minutes
BeforeAndAfter = dict[str, tuple[Quality, Quality]]  # by the utterance's name


class Scored(NamedTuple):
    """Each utterance's scores in the `noisy` and the `enhanced` version, and its conditions."""

    versions: dict[str, dict[str, Quality]]
    conditions: Conditions

    @classmethod
    def of(cls, results: BeforeAndAfter, conditions: Conditions) -> Scored:
        """Sort the results by their version."""
        noisy = {name: before for name, (before, _) in results.items()}
        enhanced = {name: after for name, (_, after) in results.items()}
        return cls({"noisy": noisy, "enhanced": enhanced}, conditions)

    def summaries(self) -> Scores:
        """Return the summary of each version, and that of the gain."""
        versions = self.versions | {
            "gain": gains(self.versions["noisy"], self.versions["enhanced"])
        }
        return {name: summary_of(own, "test", self.conditions) for name, own in versions.items()}


def score_pairs(denoiser: Denoiser, config: Config, memory: Path) -> Scored:
    """Score the test pairs of a config. `memory` is a folder for what reading caches."""
    from speechmill.evaluation.quality import quality  # it is slow to import

    found = read_pairs(config.enhancement, config.output, memory)
    sounds = sounds_of(config, found, memory)
    pairs = rows_to_score([pair for pair in found.pairs if not pair.unused], found.notes)
    shards = deal_pairs(pairs, found, memory / "hashes.json", shard_count)
    mixing = replace(config.mixing, channel=denoiser.channel)
    extras = {"pesq": bool(find_spec("pesq")), "mos": has_dnsmos()}

    def score_batch(sources: list[PairSource]) -> tuple[list[Utterance], BeforeAndAfter]:
        decoder = PairDecoder(sources, sounds, found.roots, mixing)
        results = {}
        for name, noisy, clean, _ in decoder:
            enhanced = _enhanced(denoiser, noisy)
            results[name] = quality(clean, noisy, **extras), quality(clean, enhanced, **extras)
        return decoder.report, results

    reports = []
    results: BeforeAndAfter = {}
    batches = [shard.entries for shard in shards]
    for report, scored in each_file(score_batch, batches, 1 if denoiser.on_gpu else PROCESSES):
        reports.append(report)
        results |= scored
    utterances = screen_pairs(pairs, reports)
    account_for([row for row in utterances if row.reason], len(pairs), config)
    results = dict(sorted(results.items()))
    table = PairTable.of(utterances, own_columns_of(pairs))
    return Scored.of(results, table.conditions(list(results)))


def score_recordings(denoiser: Denoiser, folder: Path, config: Config) -> Scored:
    """Score the recordings in a folder by DNSMOS, which needs no clean original."""
    if not has_dnsmos():
        raise SpeechmillError(
            f"{folder} has no clean speech, so it needs DNSMOS; install the `score` extra, on "
            "Python 3.14"
        )

    def score(file: Path) -> tuple[Quality, Quality] | str:
        """Return a file's scores before and after, or why it cannot be used."""
        try:
            return _without_original(denoiser, file)
        except UnusableAudio as reason:
            return str(reason)

    files = audio_in(folder)
    results: BeforeAndAfter = {}
    rejected = []
    outcomes = each_file(score, files, 1 if denoiser.on_gpu else PROCESSES)
    for file, outcome in zip(files, outcomes, strict=True):
        name = str(file.relative_to(folder))
        if isinstance(outcome, str):
            rejected.append(Utterance(name, name, reason=outcome))
        else:
            results[name] = outcome
    account_for(rejected, len(files), config)
    subfolders = [name.rpartition("/")[0] for name in results]
    return Scored.of(results, {"folder": subfolders})


def _without_original(denoiser: Denoiser, file: Path) -> tuple[Quality, Quality]:
    """Return the DNSMOS of a recording and of its enhanced version, as means over its length."""
    tape = Tape(AudioFile(file, rate=SPEECH_RATE, channel=denoiser.channel))
    before, after, lengths = [], [], []
    while len(piece := tape.read(PIECE)):
        if not is_silent(piece):
            before.append(dnsmos(piece))
            after.append(dnsmos(_enhanced(denoiser, piece)))
            lengths.append(len(piece))
    if not lengths:
        raise SilentAudio(f"silent: nothing above {SILENCE_DB} dBFS")

    def mean(pieces: list[dict[str, float]]) -> Quality:
        return {name: fmean([own[name] for own in pieces], lengths) for name in pieces[0]}

    return mean(before), mean(after)


def _enhanced(denoiser: Denoiser, noisy: Samples) -> Samples:
    return np.concatenate(list(denoiser.denoise(noisy)))
