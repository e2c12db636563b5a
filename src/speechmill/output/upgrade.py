"""Takes over an output folder that has no records, as those of the first release do not."""

import re
from dataclasses import replace
from pathlib import Path

from xxhash import xxh3_128

from speechmill.config import ENHANCER
from speechmill.contents import CONTENTS, stats_in, write_contents
from speechmill.corpus.clips import Clip, Segment, shard_name
from speechmill.errors import SpeechmillError
from speechmill.files import read_csv, read_json, read_lines, read_rows
from speechmill.networks import language_network
from speechmill.networks.phasen import PhasenSettings
from speechmill.settings import Frontend, restore
from speechmill.training.data import LanguageData, PairData

N = "[0-9][0-9][0-9]*"
FILES = f"""
    audit.csv audit.json rejected.csv report.html
    splits/train.csv splits/val.csv splits/test.csv splits/unused.csv splits/labels.txt
    splits/summary.json lmdb/*/{N}/data.mdb lmdb/*/{N}/format.json export/*_train.txt
    export/*_val.txt models/*/model.pt models/*/history.csv models/*/curves.png
    models/comparison.csv models/*/metrics.json predictions/*/val.* predictions/*/test.*
    enhancement/splits/* enhancement/segments.csv enhancement/scores.csv
    enhancement/noisy.json enhancement/enhanced.json logs/**/*.log logs/**/*.tsv .state/*.csv
    .state/decoded/*/* .state/score/*/* .state/traits/*/* .state/review.json
""".split()
FOLDERS = f"wav/{N} png/*/{N} enhancement/enhanced/{N} export/*_lmdb".split()
FOLDERS += ["export/parquet", "export/webdataset", "export/lhotse"]


def earlier_outputs(root: Path, *, change: bool) -> list[str]:
    """What an earlier run made in `root`. With `change`, it is brought into today's form."""
    if not any((root / ".state" / name).exists() for name in ("receipts", "decoded")):
        return []
    folders = [path for pattern in FOLDERS for path in root.glob(pattern) if _is_ours(path, root)]
    if change:
        for folder in folders:
            if not (folder / CONTENTS).exists():
                write_contents(folder)
        for order in root.glob(".state/orders/train*.json"):
            try:
                _rename_checkpoint(root, order)
            except (OSError, SpeechmillError):  # its data is gone, so it could not have resumed
                continue
    later = ["clips.csv", "out_of_date.txt"] * (root / ".state/decoded").exists()
    files = [path for pattern in FILES + later for path in root.glob(pattern) if path.is_file()]
    return [str(path.relative_to(root)) for path in files + folders]


def _is_ours(folder: Path, root: Path) -> bool:
    """The first release kept only a count of each folder's files."""
    if not folder.is_dir() or (folder / CONTENTS).exists():
        return folder.is_dir()
    count = root / ".state/tallies" / folder.relative_to(root)
    written = count.read_text().strip() if count.is_file() else ""
    names = stats_in(folder).keys()
    return names <= {"data.mdb", "format.json"} or (
        written.isdigit() and len(names) <= int(written)
    )


def _rename_checkpoint(root: Path, order: Path) -> None:
    """It was named after a hash of the code. Today's name lets the training resume."""
    settings = read_json(order)
    name = (re.findall(r"^train\.(.+)-", order.name) or [ENHANCER])[0]
    frontend = restore(Frontend, settings["frontend"])
    folder = root / "lmdb" / ("pairs" if name == ENHANCER else frontend.store)
    stores = [folder / shard_name(number) for number in range(len(list(folder.iterdir())))]

    def about(rows: list[Clip] | list[Segment]) -> list[Path]:
        return [folder / shard / "format.json" for shard in sorted({row.shard for row in rows})]

    data: LanguageData | PairData
    if name == ENHANCER:
        network = restore(PhasenSettings, settings["model"])
        data = PairData(
            read_rows(table := root / "enhancement/segments.csv", Segment), stores, frontend
        )
        hashed = [table, *about(data.train + data.val)]
    else:
        network, clips, hashed = language_network(settings["model"]), [], []
        for part in ("train", "val"):
            table = root / f"splits/{part}.csv"
            own = [
                Clip(row["clip"], row["file"], label=row["label"], split=part, shard=row["shard"])
                for row in read_csv(table)
            ]
            clips += own
            hashed += [table, root / "splits/labels.txt", *about(own)]
        start = root / f"models/{network.starts_from}/model.pt" if network.starts_from else None
        data = LanguageData(clips, read_lines(hashed[1]), stores, frontend, start)
        hashed += [start] if start else []
    old_key = xxh3_128(b"".join([order.name.encode(), *map(Path.read_bytes, hashed)]))
    if (old := root / "models" / name / "checkpoints" / old_key.hexdigest()[:16]).exists():
        identity = replace(network, seed=settings["seed"]).identity(version=1)
        old.rename(old.with_name(data.key(*identity)))
