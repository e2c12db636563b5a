"""Joins the pairs that a corpus lists with what decoding found."""

from collections.abc import Iterable

from speechmill.corpus.clips import Sound, Utterance, shard_name
from speechmill.corpus.recording import Pair


def screen_pairs(
    pairs: Iterable[Pair], reports: Iterable[Iterable[Utterance]], sounds: Iterable[Sound] = ()
) -> list[Utterance]:
    """Return a row for each pair, and then one for each noise or room that cannot be used."""
    found = [
        row._replace(shard=shard_name(number))
        for number, report in enumerate(reports)
        for row in report
    ]
    decoded = {row.clip: row for row in found}

    def screened(pair: Pair) -> Utterance:
        if reason := pair.unused or pair.rejected:
            fate = "unused" if pair.unused else "rejected"
            return Utterance(pair.name, pair.noisy or pair.clean, split=fate, reason=reason)
        return decoded[pair.name]._replace(
            speaker=pair.speaker, speaker_guessed=int(pair.speaker_guessed), given_split=pair.split
        )

    bad = [sound for sound in sounds if sound.reason]
    rows = (Utterance(own.file, own.file, split="noise", reason=own.reason) for own in bad)
    return [*map(screened, pairs), *sorted(rows)]
