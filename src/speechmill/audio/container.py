"""Opens media files with FFmpeg."""

from pathlib import Path

import av
from av.container import InputContainer


def open_media(path: Path | str) -> InputContainer:
    # The whitelist keeps a playlist that is named like audio off the network.
    return av.open(f"file:{path}", options={"protocol_whitelist": "file"}, metadata_errors="ignore")


def header_seconds(path: str) -> float:
    """The length that the file claims, or 0."""
    try:
        with open_media(path) as container:
            return max(0, container.duration or 0) / av.time_base
    except (av.FFmpegError, ValueError):
        return 0
