"""Finds metadata that a corpus of plain folders comes with, and that no reader has used."""

import re
from collections import Counter
from collections.abc import Collection

from speechmill.corpus.columns import HEADINGS, is_descriptive, simplified
from speechmill.corpus.folder import Folder, stem, suffix
from speechmill.corpus.words import split_named, words
from speechmill.errors import Question

BINARY = {"arrow", "feather", "ods", "parquet", "xls", "xlsx"}
STRUCTURED = {"json", "jsonl", "ndjson", "xml", "yaml", "yml"}
TABLES = {"csv", "tsv"}
LISTS = {"", "list", "lst", "scp", "txt"}
METADATA = {"annotations", "labels", "lang", "manifest", "meta", "metadata", "speakers", "spk"}
KEY = re.compile(r'"(speaker|spk|client_id|split|lang|label|locale)\w*"\s*:', re.IGNORECASE)
HEAD_BYTES = 1 << 16
LOOKED_AT = 300  # files of each suffix, the shallowest first


def refuse_unread_metadata(folder: Folder, read: Collection[str], layout: str) -> None:
    """`read` has the paths of the tables that were used."""
    seen: Counter[str] = Counter()
    names: set[str] = set()
    for file in sorted(folder.others, key=lambda file: file.count("/")):
        seen[kind := suffix(file.removesuffix(".gz"))] += 1
        path = folder.root / file
        if kind not in BINARY | STRUCTURED | TABLES | LISTS or seen[kind] > LOOKED_AT:
            continue
        names = names or {stem(audio).casefold() for audio in folder.audio}
        if str(path) in read or not path.is_file():
            continue
        with path.open("rb") as opened:
            head = opened.read(HEAD_BYTES).replace(b"\0", b"").decode(errors="ignore")
        if _may_matter(file, kind, head, names):
            raise Question(
                f"{path} may hold labels, speakers or splits, and is not read; name it in "
                "corpus.labels, saved as CSV, or to go on without it set "
                f"corpus.layout: {layout}"
            )


def _may_matter(file: str, kind: str, head: str, names: set[str]) -> bool:
    name = stem(file.removesuffix(".gz"))
    if name.casefold() in names:  # one recording's own file, usually its transcript
        return kind in STRUCTURED and bool(KEY.search(head))
    metadata = not METADATA.isdisjoint(words(name))
    if kind in BINARY or file.endswith(".gz") or split_named(name):
        return kind in BINARY or bool(head.strip())
    tokens = re.split(r'[\s,;|"\'/\\<>]+', head.casefold())
    if not any(stem(token) in names and (len(token) > 3) for token in tokens):
        return metadata and kind in STRUCTURED and bool(KEY.search(head))
    if kind in TABLES:
        headings = filter(None, re.split(r"[,;|\t]", head.strip().splitlines()[0]))
        return not all(is_descriptive(h) or simplified(h) in HEADINGS["file"] for h in headings)
    return metadata or kind in STRUCTURED
