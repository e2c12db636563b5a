"""What a file's name says of its kind."""

AUDIO_SUFFIXES = frozenset(
    "3g2 3ga 3gp aac ac3 aif aifc aiff amr ape asf au avi caf dts eac3 f4v flac flv gsm m2ts m4a "
    "m4b m4v mka mkv mov mp2 mp3 mp4 mpc mpeg mpg mpga mts nist oga ogg ogv opus ra rf64 snd sph "
    "spx ts tta vob voc w64 wav wave weba webm wma wmv wv".split()
)
NEVER_AUDIO = frozenset(
    "ark arrow csv gz html jpg json jsonl lab log lst md npy parquet pdf phn png pt py scp sh tab "
    "tar textgrid tgz tsv txt wrd xls xlsx xml yaml yml zip zst".split()
)
# Of the files in an archive that are kept, since they may list its recordings. "" is no suffix.
LIST_SUFFIXES = frozenset(
    ["", *"csv json jsonl label lang lid list lst ndjson parquet scp tab tsv txt wrd xlsx".split()]
)


def suffix(file: str) -> str:
    """Return a file's last suffix, in lower case and without the dot, or "" if it has none."""
    _, dot, end = file.rpartition(".")
    return end.lower() if dot and "/" not in end else ""


def is_audio(name: str) -> bool:
    """Tell whether a file's suffix is that of a known audio or video format."""
    return suffix(name) in AUDIO_SUFFIXES


def without_suffix(file: str) -> str:
    """Return a path without its file's last suffix."""
    dot = file.rfind(".")
    return file[:dot] if dot > file.rfind("/") + 1 else file


def stem(file: str) -> str:
    """Return a file's name without its folders and its last suffix."""
    name = file.rpartition("/")[2]
    return name.rpartition(".")[0] or name
