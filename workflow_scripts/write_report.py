"""Writes the report. Each part of it is left out when its files are not given."""

from pathlib import Path
from typing import Any

from speechmill.workflow.script import Output, Store, run

from speechmill.config.settings import Frontend, restore
from speechmill.corpus.clips import Clip
from speechmill.evaluation.measures import read_versions
from speechmill.evaluation.suspects import Suspect
from speechmill.pairs.table import PairTable
from speechmill.report import enhancement, language, media
from speechmill.report.page import render_page
from speechmill.runtime.files import read_csv, read_json, read_rows


def main(
    rejected: Path,
    corpus: list[Path],
    sounds: list[Store],
    review: list[Path],
    metrics: list[Path],
    probabilities: list[Path],
    curves: list[Path],
    provenances: list[Path],
    pairs: list[Path],
    pair_stores: list[Store],
    means: list[Path],
    scores: list[Path],
    gains: list[Path],
    enhanced: list[Path],
    enhancers: dict[str, Any],
    rate: int,
    pictures: list[dict[str, Any]],
    out_of_date: tuple[str, ...],
    config: dict[str, Any],
    benchmarks: Path,
    page: Output,
) -> None:
    """Write the report to `page`, as one HTML file.

    `corpus` has the clip manifest and the summaries of the split and the audit. `pairs` has their
    table and their split's summary, and `gains` the enhancement models' metrics. `review` has the
    review's table, if there is one. A result's folder is named after its model, or its version.
    """
    sections: dict[str, Any] = {
        "out_of_date": out_of_date,
        "curves": {
            path.parent.name: media.data_url("image/png", path.read_bytes()) for path in curves
        },
        "provenances": {path.parent.name: read_json(path) for path in provenances},
    }
    if corpus:
        manifest, split_summary, audit_summary = corpus
        clips = read_rows(manifest, Clip)
        audio = language.Sounds(sounds, rate)
        frontends = [restore(Frontend, picture) for picture in pictures]
        example = language.example_clip(clips, audio, frontends) if frontends else None
        sections["corpus"] = {
            "split": read_json(split_summary),
            "audit": read_json(audit_summary),
            "example": example,
        }
        if review:
            sections["review"] = language.review_section(read_rows(review[0], Suspect), audio)
        sections["models"] = language.models_section(
            {path.parent.name: read_json(path) for path in metrics},
            {(path.parent.name, path.stem): path for path in probabilities},
            clips,
            audio,
            config.get("models", {}),
        )
    if pairs:
        table, pair_summary = pairs
        sections["enhancement"] = enhancement.section(
            PairTable.read(table),
            means={path.stem: read_json(path) for path in means},
            metrics={path.parent.name: read_json(path) for path in gains},
            scores=read_versions(scores),
            settings=enhancers,
            stores=pair_stores,
            enhanced=enhanced,
        ) | {"summary": read_json(pair_summary)}
    text = render_page(read_csv(rejected), benchmarks, config, **sections)
    page.write_text(text, encoding="utf-8", errors="backslashreplace")


if __name__ == "__main__":
    run(main)
