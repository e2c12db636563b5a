"""Tells whether a table's times are parts of its files, and what unit they are in.

Throughout, `times` has the heading for each of the roles start, end and duration that has a column.
"""

import os
from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise

from speechmill.config.sampling import SPEECH_RATE
from speechmill.config.settings import CorpusSettings
from speechmill.corpus.folder import Folder
from speechmill.corpus.model_labels import marking_column
from speechmill.corpus.propose.tables import unread_columns
from speechmill.corpus.questions import ask, line
from speechmill.corpus.tables.spans import number_in
from speechmill.corpus.tables.table import PER_SECOND, TIMES, Table
from speechmill.corpus.words import words
from speechmill.runtime.errors import Question, UnusableAudio

HEADING_WORDS = {
    "start": ["start", "begin", "starttime", "onset", "tmin", "xmin", "offset"],
    "end": ["end", "stop", "endtime", "tmax", "xmax", "offset"],
    "duration": ["duration", "dur", "length"],
}
UNIT_WORDS = {
    "seconds": {"s", "sec", "secs", "seconds"},
    "milliseconds": {"ms", "msec", "millis", "milliseconds"},
    "samples": {"sample", "samples"},
}
MANY_REPEATS = 1.2  # rows for each file, from which on a table may be listing parts of files
PROBES = 8  # files whose lengths are looked up
Found = Sequence[str | None]  # each row's file, or None if it is missing


def add_times(
    table: Table, found: Found, folder: Folder, corpus: CorpusSettings, *, eager: bool
) -> None:
    """Give a table's times their roles and their unit, if they are parts of its files.

    They are if the config says so, or if a file is listed at several times. Otherwise they may say
    where each file was cut from; with `eager`, they count if they fit into the files.
    """
    if table.time_unit != "auto":  # its format has said all this
        return
    times = _time_columns(table, corpus)
    is_named = not table.roles.keys().isdisjoint(TIMES)
    if marking_column(table.columns) and times.keys() == {"start", "end"}:
        is_named = True  # `label` wrote them, and they are spans even if each is a whole file
    if not (is_named or "start" in times):
        _refuse_unknown_times(table, corpus)
        return
    files = table.cells("file")
    starts = table.columns.get(times.get("start", ""), files)
    is_repeated = len(set(zip(files, starts, strict=True))) > len(set(files))
    lacks_end = times.keys() == {"start"}
    if lacks_end and is_named:
        end = _ends_after(times["start"], table, corpus)
        if end:
            problem = f"{table.path}: {end} may end the parts that {times['start']} starts"
            raise ask(problem, {"corpus.end_column": end, "corpus.ignore_columns": [end]})
    if lacks_end and not is_named:
        if is_repeated:
            problem = f"{table.path}: {times['start']} starts parts of files, and nothing ends them"
            end = _ends_after(times["start"], table, corpus) or "end"
            answers = {"corpus.end_column": end, "corpus.ignore_columns": [times["start"]]}
            raise ask(problem, answers)
        return
    if not (is_named or is_repeated):
        usual = "samples" if _is_speechbrains(table, times) else "seconds"
        unit = _named_unit(table, times) or usual
        if all(not start.strip("0.,:") for start in starts):  # every start is zero
            return
        if unit not in _fitting_units(table, times, found, folder):
            return
        if not eager:
            folder.notes.append(
                f"{table.path} lists each file once, so each is used whole; to use only the part "
                f"that it gives, set {line('corpus.start_column', times['start'])}"
            )
            return
    table.roles |= times
    if corpus.time_unit == "auto":
        table.time_unit = _unit(table, times, found, folder)
    else:
        table.time_unit = corpus.time_unit


def _time_columns(table: Table, corpus: CorpusSettings) -> dict[str, str]:
    """Return the heading of the start, and that of the end or else the duration."""
    times = {role: table.roles[role] for role in TIMES if role in table.roles}
    unread = unread_columns(table, corpus)
    for role, known in HEADING_WORDS.items():
        free = [heading for heading in unread if heading not in times.values()]
        fitting = [heading for word in known for heading in free if word in words(heading)]
        if fitting and (role == "start" or times.keys() <= {"start"}):
            times.setdefault(role, fitting[0])
    return times


def _refuse_unknown_times(table: Table, corpus: CorpusSettings) -> None:
    """Ask about two columns that look like times, if files are listed at several of them."""
    files, unread = table.cells("file"), unread_columns(table, corpus)
    if len(unread) < 2 or len(files) < MANY_REPEATS * len(set(files)):
        return
    for start, cells in unread.items():
        parts = len(set(zip(files, cells, strict=True)))
        if parts != len(files):
            continue
        if end := _ends_after(start, table, corpus):
            as_times = f"{line('corpus.start_column', start)} and {line('corpus.end_column', end)}"
            raise Question(
                f"{table.path}: it lists files several times, and {start} and {end} may give their "
                f"parts; set {as_times}, or {line('corpus.ignore_columns', [start, end])}"
            )


def _ends_after(start: str, table: Table, corpus: CorpusSettings) -> str | None:
    """Return the heading of the next column, if its numbers all exceed those of `start`."""
    following = dict(pairwise(table.columns)).get(start)
    if following is None or following not in unread_columns(table, corpus):
        return None
    pairs = zip(table.columns[start], table.columns[following], strict=True)
    try:
        is_later = all(number_in(first) < number_in(last) for first, last in pairs)
    except ValueError:
        return None
    return following if is_later else None


def _unit(table: Table, times: dict[str, str], found: Found, folder: Folder) -> str:
    """Return the unit that the headings name, or else the one in which the times fit."""
    if named := _named_unit(table, times):
        return named
    if not _are_whole(table, times):
        return "seconds"
    fitting = _fitting_units(table, times, found, folder)
    if not fitting or "seconds" in fitting:
        return "seconds"
    if len(fitting) == 1:
        return fitting[0]
    if _is_speechbrains(table, times):
        return "samples"
    # Times that reached only into the first few hundredths of every file would be of no use.
    if "milliseconds" in _fitting_units(table, times, found, folder, at_least=0.25):
        return "milliseconds"
    problem = f"{table.path}: its times lie past the ends of the files, so they are not seconds"
    raise ask(f"{problem}, but milliseconds or samples", {"corpus.time_unit": "milliseconds"})


def _are_whole(table: Table, times: dict[str, str]) -> bool:
    """Tell whether all the times are whole numbers, apart from blanks and the open end -1."""
    cells = {cell for heading in times.values() for cell in table.columns[heading]}
    return all(cell.isdecimal() for cell in cells - {"", "-1"})


def _is_speechbrains(table: Table, times: dict[str, str]) -> bool:
    """Tell whether the times look like SpeechBrain's, which are a start and a stop in samples."""
    return "stop" in words(times.get("end", "")) and _are_whole(table, times)


def _named_unit(table: Table, times: dict[str, str]) -> str:
    """Return the unit that the headings name, or "" if they name none.

    Times such as 1:30.5 are read as seconds, even if they are headed mm:ss.ms.
    """
    if any(":" in cell for heading in times.values() for cell in table.columns[heading]):
        return "seconds"
    said = {word for heading in times.values() for word in words(heading)}
    return next((unit for unit, known in UNIT_WORDS.items() if said & known), "")


def _fitting_units(
    table: Table, times: dict[str, str], found: Found, folder: Folder, at_least: float = 0
) -> list[str]:
    """Return the units in which most of a few files last as long as their latest times.

    Those times must also reach `at_least` this share of the way into the files.
    """
    latest = _latest_times(table, times, found)
    present = [file for file in latest if file]
    step = len(latest) // PROBES + 1
    fits: dict[str, list[bool]] = {unit: [] for unit in UNIT_WORDS}
    for file in present[::step]:
        with suppress(UnusableAudio):
            seconds, rate = _length_and_rate(file, folder)
            for unit, per_second in (PER_SECOND | {"samples": rate}).items():
                reach = latest[file] / per_second
                fits[unit].append(at_least * seconds <= reach <= 1.05 * seconds + 0.1)
    return [unit for unit, votes in fits.items() if 2 * votes.count(True) > len(votes)]


def _latest_times(table: Table, times: dict[str, str], found: Found) -> dict[str, float]:
    """Return the latest time that the table gives for each file. Missing files count under ""."""
    latest: dict[str, float] = {}
    for at, file in enumerate(found):
        with suppress(ValueError):
            row = {
                role: number_in(table.columns[heading][at] or "0")
                for role, heading in times.items()
            }
            end = row.get("end") or row.get("start", 0) + row.get("duration", 0)
            latest[file or ""] = max(end, latest.get(file or "", 0))
    return latest


def _length_and_rate(file: str, folder: Folder) -> tuple[float, int]:
    """Return a file's length in seconds and its sample rate.

    For a member of an archive, these are generous estimates.
    """
    from speechmill.audio.container import header_rate, header_seconds  # PyAV is slow to import

    if packed := folder.packed.get(file):
        return 2 * packed.seconds, SPEECH_RATE
    path = os.path.join(folder.root, file)
    return header_seconds(path) or 0, header_rate(path)
