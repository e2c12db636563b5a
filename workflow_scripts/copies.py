"""Lists the pairs of clips that hold the same stretch of sound."""

from pathlib import Path

from speechmill.workflow.script import Output, run

from speechmill.corpus.clips import Copy
from speechmill.runtime.files import write_lines, write_rows
from speechmill.split.copies import find_copies


def main(traits: list[Path], copies: Output, common: Output) -> None:
    """Write the pairs of clips that share sound to `copies`.

    `common` gets the clips that hold little but a stretch that many recordings have, as a jingle.
    """
    shared = find_copies(traits)
    write_rows(copies, Copy, shared.copies)
    write_lines(common, shared.common)


if __name__ == "__main__":
    run(main)
