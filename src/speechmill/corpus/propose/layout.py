"""Proposes a corpus's layout: the toolkit's format or the published corpus that it looks like."""

from collections.abc import Callable

from speechmill.config.settings import CorpusSettings
from speechmill.corpus.archives.names import archive_format, as_unpacked
from speechmill.corpus.folder import Folder
from speechmill.corpus.formats import fairseq, lhotse, nemo, speechbrain
from speechmill.corpus.propose.published import Row, fitted, published
from speechmill.corpus.questions import ask, with_labelling
from speechmill.corpus.sides import around_split, split_named
from speechmill.corpus.suffixes import suffix
from speechmill.corpus.words import is_container
from speechmill.runtime.errors import SpeechmillError, first_few

METADATA = ("metadata.csv", "metadata.jsonl", "metadata.parquet")  # of an audio folder
MANIFESTS: dict[str, Callable[[Folder], list[str]]] = {  # the formats that are read as tables
    "nemo": nemo.manifests_in,
    "speechbrain": speechbrain.manifests_in,
    "fairseq": fairseq.manifests_in,
}
# The layouts whose metadata lies inside archives, and the format of those archives.
EMBEDDED = {"parquet": "parquet", "arrow": "arrow", "webdataset": "tar"}


def layouts() -> list[str]:
    """Return every layout's name, in the order in which they are tried."""
    formats = ["audiofolder", "lhotse", *MANIFESTS, *EMBEDDED]
    return ["table", "kaldi", *published("corpus"), *formats, "folders"]


def choose_layout(folder: Folder, corpus: CorpusSettings) -> tuple[str, Row]:
    """Return the layout, and the settings that go with it. Archives are opened only if need be."""
    if corpus.layout not in ("auto", *layouts()):
        known = ", ".join(layouts())
        raise SpeechmillError(f"corpus.layout: should be auto, {known}, not {corpus.layout!r}")
    found = recognised(folder, corpus)
    if not found and folder.open_archives():
        found = recognised(folder, corpus)
    if found:
        return found
    if corpus.layout != "auto":
        raise SpeechmillError(f"corpus.layout: {folder.root} is not laid out as {corpus.layout}")
    if not folder.audio:
        causes = [f"; {file}: {reason}" for file, reason in folder.rejects.items()]
        causes += [f"; {file} is not an audio file" for file in folder.packed_others]
        cause = causes[0] if causes else ""
        raise SpeechmillError(f"corpus.audio: there is no audio in {folder.root}{cause}")
    tables = [str(folder.root / file) for file in folder.others if suffix(file) in ("csv", "tsv")]
    likely_table = tables[0] if tables else "labels.csv"
    problem = f"nothing in {folder.root} gives the labels of {first_few(folder.audio, 3)}"
    raise ask(
        with_labelling(f"corpus.audio: {problem}", folder.root),
        {"corpus.labels": likely_table, "corpus.pattern": "{label}_{_}"},
    )


def recognised(folder: Folder, corpus: CorpusSettings) -> tuple[str, Row] | None:
    """Return the first layout that fits the folder as far as it has been opened."""
    to_try = layouts() if corpus.layout == "auto" else [corpus.layout]
    published_rows = published("corpus")
    for name in to_try:
        if name in published_rows:
            if settings := fitted(published_rows[name], folder, corpus):
                return name, settings
        elif _fits(name, folder, corpus):
            return name, {}
    return None


def _fits(layout: str, folder: Folder, corpus: CorpusSettings) -> bool:
    """Tell whether a folder has a layout, of those that are not in `layouts.yaml`."""
    if layout in MANIFESTS:
        return bool(MANIFESTS[layout](folder))
    if layout in EMBEDDED:
        return _describes_its_members(EMBEDDED[layout], folder, corpus)
    match layout:
        case "table":
            return bool(corpus.labels or corpus.lists)
        case "kaldi":
            return bool(folder.named("wav.scp"))
        case "audiofolder":
            return any(map(folder.named, METADATA))
        case "lhotse":
            return bool(lhotse.manifests_in(folder))
    # Only the layout `folders` is left.
    return bool(corpus.pattern and folder.audio) or _has_folders_with_names(folder)


def _describes_its_members(kind: str, folder: Folder, corpus: CorpusSettings) -> bool:
    """Tell whether an archive of this kind holds metadata beside its recordings.

    A tar whose recordings come with nothing but transcripts is just a folder, unless the config
    names the layout or a label column.
    """
    if corpus.layout != "auto":
        folder.open_archives()
    is_meant = corpus.layout != "auto" or corpus.label_column or kind != "tar"
    return any(
        archive_format(packed.archive) == kind
        and (is_meant or packed.member.fields.keys() - {"txt"})
        for packed in folder.packed.values()
    )


def _has_folders_with_names(folder: Folder) -> bool:
    """Tell whether some folder's name could be a class, being neither `wav` nor just `train`."""
    places = {as_unpacked(file.rpartition("/")[0]) for file in folder.audio}
    names = {name for place in places for name in place.split("/") if name}
    return any(
        not is_container(name) and (around_split(name) or not split_named(name)) for name in names
    )
