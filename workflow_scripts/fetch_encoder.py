"""Copies a pretrained encoder from a folder, from Hugging Face, or from a trained model."""

import os

from speechmill.workflow.script import Output, log, run

from speechmill.networks.whisper.pretrained import pretrained_whisper, save_encoder


def main(location: str, encoder: Output) -> None:
    """Save Whisper's encoder to `encoder`. `location` is a folder, a name, or a model's file."""
    os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")
    log.info(f"whisper: fetching {location}")
    save_encoder(encoder, pretrained_whisper(location))


if __name__ == "__main__":
    run(main)
