"""Where everything lies under the output folder. Rules and jobs both ask here."""

from pathlib import Path

ENHANCER = "phasen"
ENSEMBLE = "ensemble"
PARTS = ("train", "val", "test")
SCORED_PARTS = ("val", "test")
WRITTEN = ".state wav png lmdb splits export models predictions enhancement logs".split()


def shard_names(count: int) -> list[str]:
    return [f"{number:03d}" for number in range(count)]


class Layout:
    def __init__(self, root: Path | str) -> None:
        self.root = Path(root)
        self.state = self.root / ".state"
        self.orders = self.state / "orders"
        self.runs = self.state / "runs"
        self.usage = self.state / "usage"
        self.labels = self.root / "splits/labels.txt"
        self.split_summary = self.root / "splits/summary.json"
        self.rejected = self.root / "rejected.csv"
        self.audit = self.root / "audit.json"
        self.audit_table = self.root / "audit.csv"
        self.enhancement = self.root / "enhancement"
        self.segments = self.enhancement / "segments.csv"
        self.pairs_summary = self.enhancement / "splits/summary.json"
        self.quality_table = self.enhancement / "scores.csv"
        self.report = self.root / "report.html"

    def wavs(self, shard: str) -> Path:
        return self.root / "wav" / shard

    def pngs(self, kind: str, shard: str) -> Path:
        return self.root / "png" / kind / shard

    def store(self, kind: str, shard: str) -> Path:
        return self.root / "lmdb" / kind / shard

    def store_files(self, kind: str, shard: str) -> list[Path]:
        return [self.store(kind, shard) / name for name in ("data.mdb", "format.json")]

    def receipt(self, destination: str, shard: str) -> Path:
        """What decoding made of each recording. `destination` is `wav` or a store's kind."""
        return self.state / "receipts" / destination / f"{shard}.json"

    def tally(self, folder: Path) -> Path:
        """Holds the number of files in a shard's folder, so that a deleted one is noticed."""
        return self.state / "tallies" / folder.relative_to(self.root)

    def split(self, part: str) -> Path:
        return self.root / "splits" / f"{part}.csv"

    def export(self, kind: str, part: str) -> Path:
        return self.root / "export" / f"{kind}_{part}_lmdb"

    def export_list(self, kind: str, part: str) -> Path:
        return self.root / "export" / f"{kind}_{part}.txt"

    def model(self, name: str) -> Path:
        return self.root / "models" / name / "model.pt"

    def history(self, name: str) -> Path:
        return self.model(name).with_name("history.csv")

    def curves(self, name: str) -> Path:
        return self.model(name).with_name("curves.png")

    def metrics(self, name: str) -> Path:
        return self.model(name).with_name("metrics.json")

    def checkpoints(self, name: str) -> Path:
        return self.model(name).with_name("checkpoints")

    def predictions(self, name: str, part: str) -> Path:
        return self.root / "predictions" / name / f"{part}.csv"

    def probabilities(self, name: str, part: str) -> Path:
        return self.predictions(name, part).with_suffix(".npz")

    def pair_split(self, part: str) -> Path:
        return self.enhancement / "splits" / f"{part}.csv"

    def enhanced(self, shard: str) -> Path:
        return self.enhancement / "enhanced" / shard

    def shard_quality(self, version: str, shard: str) -> Path:
        """Scores of one shard's files. `version` is `noisy` or `enhanced`."""
        return self.state / "quality" / version / f"{shard}.json"

    def quality(self, version: str) -> Path:
        return self.enhancement / f"{version}.json"

    def log(self, *names: str) -> Path:
        return self.root / "logs" / f"{'/'.join(names)}.log"
