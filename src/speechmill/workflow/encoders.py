"""Names each pretrained encoder, so that models with the same one share its embeddings."""

import re
from pathlib import Path

from speechmill.corpus.scan import scan
from speechmill.runtime.seeds import stable_hash


def encoder_key(source: str, memory: Path) -> str:
    """Return a name for an encoder that is fit for a path. `memory` is a folder for hashes.

    An encoder in a folder, or in a trained model's file, goes by its files' content. Any other goes
    by its name, so a name with no commit stands for whatever it first gave.
    """
    path = Path(source)
    if path.is_dir():
        kind, files = "folder", [path / "config.json", *sorted(path.glob("*.safetensors*"))]
    elif path.is_file():
        kind, files = "model", [path]
    else:
        name = re.sub(r"[^\w.-]+", "--", source, flags=re.ASCII).strip(".-")
        return name[-100:] or "unnamed"
    cache = memory / f"encoder-hashes-{stable_hash(source):x}.json"
    contents = (file.content for file in scan(list(map(str, files)), cache))
    return f"{kind}-{stable_hash(*contents):016x}"
