"""The keys that NeMo's manifests have beyond a label table's."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace

from speechmill.corpus.columns import HEADINGS, Columns, simplified
from speechmill.corpus.recording import Recording
from speechmill.corpus.suffixes import stem
from speechmill.settings import CorpusSettings

FILE = "audio_filepath"
CHANNELS = ("channel_selector", "channel")
KNOWN = ("offset", "duration", *CHANNELS, "shard_id", "target_lang", "task", "taskname", "pnc")


def settings_for(header: list[str], corpus: CorpusSettings) -> CorpusSettings:
    label = corpus.label_column
    if "source_lang" in header and set(map(simplified, header)).isdisjoint(HEADINGS["label"]):
        label = label or "source_lang"
    return replace(corpus, label_column=label, ignore_columns=(*corpus.ignore_columns, *KNOWN))


def with_spans(rows: Iterable[Recording], columns: Columns) -> Iterator[Recording]:
    """NeMo reads `duration` seconds from `offset`, and to the end if that is 0 or not given."""
    for at, row in enumerate(rows):
        offset, duration, *channels = (
            columns[key][at] if key in columns else "" for key in ("offset", "duration", *CHANNELS)
        )
        try:
            start, length = float(offset or 0), float(duration or 0)
            if not 0 <= start + max(0, length) < math.inf or start < 0:
                raise ValueError
        except ValueError:
            problem = f"bad segment: an offset of {offset!r} and a duration of {duration!r}"
            yield row._replace(rejected=problem, name=f"{stem(row.file)}_{at}")
            continue
        channel = next((int(text) for text in channels if text.isdecimal()), None)
        span = (start, round(start + length, 6) if length > 0 else None)
        yield row._replace(
            span=None if span == (0, None) else span,
            channel=channel,
            name=f"{stem(row.file)}_{round(start * 1000)}" if start else "",
        )
