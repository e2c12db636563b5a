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
NOT_COLUMNS = ("name", "speaker", "split")  # every other wildcard is a column of the user's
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
    cleans, noisies = _clean_and_noisy_matches(folder.audio, clean, noisy)
    if clean.patterns and not cleans:
        raise clean.no_match(folder.audio)
    if noisy.patterns and not noisies:
        raise noisy.no_match(folder.audio)
    sides = PathSides(splits, "enhancement.splits")

    def pair(clean_file: str, noisy_file: str, values: Values, problem: str) -> Pair:
        """Return the row for two files, either of which may be "" for none."""
        matches = list(filter(None, [cleans.get(clean_file), noisies.get(noisy_file)]))
        speaker = matches[0].groupdict().get("speaker") or values.get("speaker", "")
        side = most_held_out(map(sides.of, matches))
        of_clean = cleans[clean_file].groupdict() if clean_file else {}
        named = {
            name: text for name, text in (of_clean | values).items() if name not in NOT_COLUMNS
        }
        return Pair(clean_file, noisy_file, SOURCE, speaker, side, rejected=problem, columns=named)

    pairs = []
    for file, partner, values in _partners(cleans, noisies, noisy, shared):
        problem = "" if partner else UNPAIRED.format("clean")
        pairs.append(pair(partner, file, values, problem))
    paired = {row.clean for row in pairs}
    problem = UNPAIRED.format("noisy") if noisy.patterns else ""
    pairs += [pair(file, "", {}, problem) for file in cleans if file not in paired]
    others = [file for file in folder.audio if file not in cleans and file not in noisies]
    return pairs + [Pair(file, "", SOURCE, unused=UNMATCHED) for file in others]


def _clean_and_noisy_matches(
    files: Sequence[str], clean: Paths, noisy: Paths
) -> tuple[dict[str, Match], dict[str, Match]]:
    """Return the files that fit the clean patterns and those that fit the noisy, with the matches.

    A file that fits both goes to the side whose pattern has more fixed text.
    """
    cleans, noisies = {}, {}
    for file in files:
        as_clean = clean.match(file, spanning=False)
        as_noisy = noisy.match(file, spanning=False)
        if not (as_clean or as_noisy):  # only now may a wildcard span folders
            as_clean = clean.match(file)
            as_noisy = noisy.match(file)
        if as_clean and as_noisy:
            if _fixed_length(clean) == _fixed_length(noisy):
                raise SpeechmillError(f"enhancement.pattern: {file} matches both clean and noisy")
            if _fixed_length(clean) > _fixed_length(noisy):
                cleans[file] = as_clean
            else:
                noisies[file] = as_noisy
        elif as_clean:
            cleans[file] = as_clean
        elif as_noisy:
            noisies[file] = as_noisy
    return cleans, noisies


def _fixed_length(paths: Paths) -> int:
    """Return the most characters outside wildcards that any of the patterns has."""
    return max(len(pattern.outline.replace("*", "")) for pattern in paths.patterns)


def _partners(
    cleans: dict[str, Match], noisies: dict[str, Match], noisy: Paths, shared: list[str]
) -> Iterator[tuple[str, str, Values]]:
    """Yield each noisy file, its one clean partner or "", and the values by which they fit.

    Of the ways in which a name can be read, the one that shares the most with a clean file counts.
    """

    def key(values: Values) -> tuple[str, ...]:
        return tuple(values.get(name, "").casefold() for name in shared)

    def shared_length(values: Values) -> int:
        return len("".join(key(values)))

    by_key = defaultdict(list)
    for file, match in cleans.items():
        by_key[key(match.groupdict())].append(file)
    for file, match in noisies.items():
        fitting = [values for values in noisy.readings(file) if key(values) in by_key]
        values = max(fitting, key=shared_length, default=match.groupdict())
        partners = by_key.get(key(values), [])
        partner = partners[0] if len(partners) == 1 else ""
        yield file, partner, values
