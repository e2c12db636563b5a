"""`speechmill evaluate`: a model's scores on any corpus, as the workflow would give them."""

import json
import os
import sys
from argparse import Namespace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import yaml

from speechmill.cli.files import prepare_to_fork
from speechmill.cli.pair_parts import find_pair_parts, has_pair_lists
from speechmill.cli.score_enhancement import score_pairs, score_recordings
from speechmill.cli.score_languages import language_scores
from speechmill.cli.scoring import PROCESSES, Scores
from speechmill.config.loading import load_config
from speechmill.corpus.folder import Folder
from speechmill.corpus.propose.parts import Section, find_parts
from speechmill.corpus.words import words
from speechmill.evaluation.measures import write_scores
from speechmill.inference.denoiser import Denoiser
from speechmill.inference.opening import identifies_languages, open_listener
from speechmill.report.summary import (
    column_lines,
    gain_lines,
    never_recognised_lines,
    quality_lines,
    score_lines,
)
from speechmill.runtime.errors import Question, SpeechmillError, say
from speechmill.runtime.files import replacing

ROWS_START = b"clip,noisy_pesq,enhanced_pesq,"  # by which a table is known as this command's


def main(options: Namespace) -> int:
    """Print a model's scores as JSON on standard output, and in words on standard error."""
    prepare_to_fork(PROCESSES)
    evaluate = _languages if identifies_languages(options.model) else _enhancement
    try:
        with TemporaryDirectory() as memory:
            scores, lines = evaluate(options, Path(memory))
    except Question as question:
        advice = "A table can be given with --labels, and any setting in a config"
        raise Question(f"{question}. {advice}") from None
    print(json.dumps(scores, indent=1))
    print("\n".join(lines), file=sys.stderr)
    return 0


def _languages(options: Namespace, memory: Path) -> tuple[Scores, list[str]]:
    """Return a language model's scores, and the lines that say them."""
    if options.rows:
        raise SpeechmillError("--rows is for enhancement; `identify` gives each file's language")
    config = load_config(_settings(Path(options.corpus), options.labels, for_languages=True))
    if not config.corpora:
        raise SpeechmillError(f"{options.corpus} has no `corpus`")
    listener = open_listener(options.model, config.compute, options.network)
    scores = language_scores(listener, config, memory)
    describers = (score_lines, never_recognised_lines, column_lines)
    return {"test": scores}, [line for describe in describers for line in describe(scores, "test")]


def _enhancement(options: Namespace, memory: Path) -> tuple[Scores, list[str]]:
    """Return an enhancement model's scores, and the lines that say them. Write `--rows` too."""
    corpus = Path(options.corpus)
    rows = Path(options.rows) if options.rows else None
    if rows and os.path.lexists(rows) and not rows.read_bytes().startswith(ROWS_START):
        raise SpeechmillError(f"{rows} is there already, and `evaluate` did not make it")
    if corpus.is_dir() and _has_only_noisy(corpus):
        say(f"{corpus} has no clean speech, so it is scored by DNSMOS alone")
        config = load_config({})
        scored = score_recordings(Denoiser(options.model, network=options.network), corpus, config)
    else:
        config = load_config(_settings(corpus, options.labels, for_languages=False))
        if not config.has_pairs:
            raise SpeechmillError(f"{corpus} has no `enhancement`")
        scored = score_pairs(
            Denoiser(options.model, config.compute, options.network), config, memory
        )
    if rows:
        with replacing(rows) as draft:
            write_scores(draft, scored.versions)
    scores = scored.summaries()
    lines = [
        line for version in scored.versions for line in quality_lines(scores[version], version)
    ]
    return scores, [*lines, *gain_lines(scores["gain"], "")]


def _has_only_noisy(folder: Path) -> bool:
    """Tell whether a folder has recordings, with no sign of pairs or of clean speech among them."""
    files = Folder(str(folder)).audio
    if not files or any("clean" in words(file) for file in files):
        return False
    return not find_pair_parts([folder], {}) and not has_pair_lists(folder)


def _settings(corpus: Path, labels: str | None, for_languages: bool) -> Any:
    """Return the settings in a config, or those that `init` would write for a folder."""
    section: Section = {}
    if corpus.is_dir():
        if labels:
            section = {"audio": str(corpus), "labels": labels}
        elif for_languages:
            find_parts(corpus, section)
        else:
            find_pair_parts([corpus], section, is_known=True)
        return {"corpus" if for_languages else "enhancement": section}
    try:
        settings = yaml.safe_load(corpus.read_bytes())
    except yaml.YAMLError:
        settings = None
    if labels or not isinstance(settings, dict):
        expected = "a folder" if labels else "a folder, or a config"
        raise SpeechmillError(f"{corpus} should be {expected}")
    settings = settings.get("speechmill", settings)
    # Its models are not trained here, so their classes and files need not be at hand.
    if isinstance(settings.get("enhancement"), dict):
        settings["enhancement"] = _without_models(settings["enhancement"])
    return _without_models(settings)


def _without_models(section: Section) -> Section:
    return {key: value for key, value in section.items() if key not in ("train", "model", "models")}
