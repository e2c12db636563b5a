"""Pairs clean and noisy files by the wildcards that their two patterns share."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from speechmill.config.settings import PairPattern, each
from speechmill.corpus.folder import Folder
from speechmill.corpus.paths import Match, Paths, PathSides
from speechmill.corpus.pattern import Values
from speechmill.corpus.recording import Pair
from speechmill.corpus.sides import Splits, most_held_out
from speechmill.pairs.found import UNPAIRED
from speechmill.runtime.errors import SpeechmillError

SOURCE = "root"
UNMATCHED = "it does not match enhancement.pattern"


def pairs_by_pattern(folder: Folder, pattern: PairPattern, splits: Splits) -> list[Pair]:
    """Return a row for every recording. With no noisy pattern, each clean file is to be mixed."""
    clean = Paths(each(pattern.clean), "enhancement.pattern.clean", folder.root)
    noisy = Paths(each(pattern.noisy), "enhancement.pattern.noisy", folder.root)
    shared = sorted(clean.names & noisy.names)
    if noisy.patterns and not shared:
        raise SpeechmillError(
            "enhancement.pattern: clean and noisy share no wildcard, so nothing pairs their files; "
            "give the part that both have one name, such as {name}"
        )
    cleans, noisies = _sorted_out(folder.audio, clean, noisy)
    for paths, matches in ((clean, cleans), (noisy, noisies)):
        if paths.patterns and not matches:
            raise paths.no_match(folder.audio)
    sides = PathSides(splits, "enhancement.splits")

    def pair(clean_file: str, noisy_file: str, values: Values, lacking: str = "") -> Pair:
        matches = list(filter(None, [cleans.get(clean_file), noisies.get(noisy_file)]))
        speaker = matches[0].groupdict().get("speaker") or values.get("speaker", "")
        side = most_held_out(map(sides.of, matches))
        problem = UNPAIRED.format(lacking) if lacking else ""
        return Pair(clean_file, noisy_file, SOURCE, speaker, side, rejected=problem)

    pairs = [
        pair(partner, file, values, "" if partner else "clean")
        for file, partner, values in _partners(cleans, noisies, noisy, shared)
    ]
    paired, lacking = {own.clean for own in pairs}, "noisy" if noisy.patterns else ""
    pairs += [pair(file, "", {}, lacking) for file in cleans if file not in paired]
    others = [file for file in folder.audio if file not in cleans and file not in noisies]
    return pairs + [Pair(file, "", SOURCE, unused=UNMATCHED) for file in others]


def _sorted_out(
    files: Sequence[str], clean: Paths, noisy: Paths
) -> tuple[dict[str, Match], dict[str, Match]]:
    """Return the matches of each side. A file that fits both goes to the one with more text."""
    cleans, noisies = {}, {}
    for file in files:
        as_clean, as_noisy = clean.match(file, spanning=False), noisy.match(file, spanning=False)
        if not (as_clean or as_noisy):
            as_clean, as_noisy = clean.match(file), noisy.match(file)
        if as_clean and as_noisy and _text_in(clean) == _text_in(noisy):
            raise SpeechmillError(f"enhancement.pattern: {file} matches both clean and noisy")
        if as_clean and not (as_noisy and _text_in(noisy) > _text_in(clean)):
            cleans[file] = as_clean
        elif as_noisy:
            noisies[file] = as_noisy
    return cleans, noisies


def _text_in(paths: Paths) -> int:
    return max(len(pattern.outline.replace("*", "")) for pattern in paths.patterns)


def _partners(
    cleans: dict[str, Match], noisies: dict[str, Match], noisy: Paths, shared: list[str]
) -> Iterator[tuple[str, str, Values]]:
    """Yield each noisy file, its one clean partner or "", and the values by which they fit.

    Of the ways in which a name can be read, the one that shares the most with a clean file counts.
    """

    def key(values: Values) -> tuple[str, ...]:
        return tuple(values.get(name, "").casefold() for name in shared)

    by_key = defaultdict(list)
    for file, match in cleans.items():
        by_key[key(match.groupdict())].append(file)
    for file, match in noisies.items():
        fitting = [values for values in noisy.readings(file) if key(values) in by_key]
        values = max(fitting, key=lambda own: len("".join(key(own))), default=match.groupdict())
        partners = by_key.get(key(values), [])
        yield file, partners[0] if len(partners) == 1 else "", values
