"""Names each pretrained encoder, so that models with the same one share its embeddings."""

import re
from pathlib import Path

from speechmill.corpus.scan import scan
from speechmill.runtime.seeds import stable_hash


def encoder_key(source: str, memory: Path) -> str:
    """A folder goes by its files' content. A name with no commit stands for what it first gave."""
    if not (folder := Path(source)).is_dir():
        return re.sub(r"[^\w.-]+", "--", source, flags=re.ASCII).strip(".-")[-100:] or "unnamed"
    files = [folder / "config.json", *sorted(folder.glob("*.safetensors*"))]
    cache = memory / f"encoder-hashes-{stable_hash(source):x}.json"
    contents = (file.content for file in scan(list(map(str, files)), cache))
    return f"folder-{stable_hash(*contents):016x}"
