"""Copies a pretrained encoder from a folder or from Hugging Face."""

import os

from speechmill.workflow.script import Output, log, run

from speechmill.networks.whisper.pretrained import pretrained_whisper, save_encoder


def main(location: str, encoder: Output) -> None:
    if not os.path.isdir(location):
        log.info(f"whisper: fetching {location}")
        os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
        os.environ.setdefault("HF_HUB_VERBOSITY", "error")
    save_encoder(encoder, pretrained_whisper(location))


if __name__ == "__main__":
    run(main)
