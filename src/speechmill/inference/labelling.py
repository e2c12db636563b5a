"""Turns a recording's timeline into rows of a label table, and remembers them between runs."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from xxhash import xxh3_64_hexdigest

from speechmill.corpus.model_labels import MODEL_LABELLED
from speechmill.inference.identifier import NO_SPEECH, Span

HEADER = ["file", "start", "end", "language", "confidence", MODEL_LABELLED, "note"]
DOUBTFUL = "doubtful"


class Label(NamedTuple):
    """A span of a file. One with no language has a note that says why."""

    start: float
    end: float  # 0 for a file that cannot be used
    language: str
    confidence: float | None
    note: str

    @classmethod
    def of(cls, span: Span, threshold: float) -> Label:
        """Return a span's label. It has a language only if the model is sure of it as a whole."""
        if span.is_unusable or span.confidence is None:
            return cls(span.start, span.end, "", None, span.problem or NO_SPEECH)
        if span.language and span.confidence >= threshold:
            return cls(span.start, span.end, span.language, span.confidence, "")
        note = f"{DOUBTFUL}: perhaps {next(iter(span.languages))}"
        return cls(span.start, span.end, "", span.confidence, note)

    def row(self, file: str, model: str) -> list[str]:
        """Return its cells, under `HEADER`."""
        times = [f"{self.start:.2f}", f"{self.end:.2f}"] if self.end else ["", ""]
        confidence = "" if self.confidence is None else f"{self.confidence:.3f}"
        return [file, *times, self.language, confidence, model, self.note]


class Journal:
    """A hidden file beside a table, with the labels of each finished file as a line of JSON.

    It also has a hash of each table that was written, to tell those from any that a user edited.
    """

    def __init__(self, table: Path) -> None:
        self.path = table.with_name(f".{table.name}.journal")
        self._entries: dict[str, Any] = {}
        lines = self.path.read_bytes().splitlines() if self.path.exists() else []
        for line in lines:
            with suppress(ValueError):  # a kill may have torn it
                self._entries |= json.loads(line)

    def labels(self, key: str) -> list[Label]:
        """Return the labels that were saved under a key, or none."""
        return [Label(*fields) for fields in self._entries.get(key, [])]

    def add(self, key: str, value: object) -> None:
        """Save a value under a key. It takes one write, so that several processes may do so."""
        with self.path.open("ab", buffering=0) as file:
            file.write(f"\n{json.dumps({key: value})}".encode())

    def vouch_for(self, table: Path) -> None:
        """Record that speechmill wrote a table with this content."""
        self.add(xxh3_64_hexdigest(table.read_bytes()), True)

    def vouches_for(self, table: Path) -> bool:
        """Tell whether a table is one that speechmill wrote, and still unedited."""
        return table.is_file() and xxh3_64_hexdigest(table.read_bytes()) in self._entries
