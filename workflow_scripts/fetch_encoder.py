"""Copies a pretrained encoder from a folder or from Hugging Face."""

import os

from speechmill.workflow.script import Output, log, run

from speechmill.networks.whisper.pretrained import pinned, pretrained_whisper, save_encoder


def main(location: str, encoder: Output) -> None:
    """Save Whisper's encoder to `encoder`. `location` is a folder, or a name on Hugging Face."""
    if os.path.isdir(location):
        save_encoder(encoder, pretrained_whisper(location))
        return
    os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")
    origin = pinned(location)
    log.info(f"whisper: fetching {origin}")
    whisper = pretrained_whisper(origin)
    whisper.origin = origin
    save_encoder(encoder, whisper)


if __name__ == "__main__":
    run(main)
