"""Writes the report. Each part of it is left out when its files are not given."""

from pathlib import Path
from typing import Any

from speechmill.workflow.script import Output, Store, run

from speechmill.config.settings import Frontend, restore
from speechmill.corpus.clips import Clip, Utterance
from speechmill.evaluation.measures import MEASURES, read_scores
from speechmill.evaluation.suspects import Suspect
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
    enhanced: list[Path],
    rate: int,
    pictures: list[dict[str, Any]],
    out_of_date: tuple[str, ...],
    config: dict[str, Any],
    benchmarks: Path,
    page: Output,
) -> None:
    """`corpus` is the clip manifest and the summaries of the split and the audit. `pairs` is the
    scored utterances and their split's summary. A result's model or version is its folder's name.
    """
    sections: dict[str, Any] = {
        "out_of_date": out_of_date,
        "curves": {p.parent.name: media.data_url("image/png", p.read_bytes()) for p in curves},
        "provenances": {path.parent.name: read_json(path) for path in provenances},
    }
    if corpus:
        clips, audio = read_rows(corpus[0], Clip), language.Sounds(sounds, rate)
        frontends = [restore(Frontend, picture) for picture in pictures]
        example = language.example_clip(clips, audio, frontends) if frontends else None
        split, audit = map(read_json, corpus[1:])
        sections["corpus"] = {"split": split, "audit": audit, "example": example}
        for table in review:
            sections["review"] = language.review_section(read_rows(table, Suspect), audio)
        sections["models"] = language.models_section(
            {path.parent.name: read_json(path) for path in metrics},
            {(path.parent.name, path.stem): path for path in probabilities},
            clips,
            audio,
            config.get("models", {}),
        )
    if pairs:
        each = {m.stem: read_scores(p for p in scores if p.parent.name == m.stem) for m in means}
        sections["enhancement"] = {
            "summary": read_json(pairs[1]),
            "means": {path.stem: read_json(path) for path in means},
            "measures": MEASURES,
            "examples": enhancement.examples(
                read_rows(pairs[0], Utterance), each, pair_stores, enhanced
            ),
        }
    text = render_page(read_csv(rejected), benchmarks, config, **sections)
    page.write_text(text, encoding="utf-8", errors="backslashreplace")


if __name__ == "__main__":
    run(main)
