"""Joins the enhancement pairs with the shards' decode reports, into one row for each pair."""

from pathlib import Path

from speechmill.workflow.script import Output, run

from speechmill.corpus.clips import Sound, Utterance
from speechmill.corpus.recording import Pair
from speechmill.pairs.screen import screen_pairs
from speechmill.runtime.files import read_listing, read_rows, write_rows


def main(pairs: Path, decoded: list[Path], noises: list[Path], utterances: Output) -> None:
    """Write a row for each pair to `utterances`.

    `decoded` has each shard's decode report, and `noises` those of the noises and rooms.
    """
    reports = (read_rows(path, Utterance) for path in decoded)
    sounds = (sound for path in noises for sound in read_rows(path, Sound))
    write_rows(utterances, Utterance, screen_pairs(read_listing(pairs, Pair), reports, sounds))


if __name__ == "__main__":
    run(main)
