"""Lists the pairs of clips that hold the same stretch of sound."""

from pathlib import Path

from speechmill.workflow.script import Output, run

from speechmill.corpus.clips import Copy
from speechmill.corpus.copies import find_copies
from speechmill.files import write_rows


def main(traits: list[Path], copies: Output) -> None:
    write_rows(copies, Copy, find_copies(traits))


if __name__ == "__main__":
    run(main)
