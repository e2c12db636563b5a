"""Joins what the corpus lists with what decoding found: usable clips, and reasons for the rest."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import groupby

from speechmill.corpus.clips import Clip, Copy, Exclusion, Utterance, shard_name
from speechmill.corpus.recording import Recording
from speechmill.prepare.connected import connect
from speechmill.prepare.variants import variants
from speechmill.runtime.errors import SpeechmillError, first_few
from speechmill.runtime.seeds import stable_hash

EXCLUDED = "in the exclude list"
COMMON = "it holds little but a stretch that many recordings share, such as a jingle"
SAME_SPEECH = 0.5  # of the shorter clip. Less may be a jingle, or the edges of two segments


def screen(
    recordings: Sequence[Recording],
    reports: Iterable[Sequence[Clip]],
    copies: Sequence[Copy] = (),
    exclusions: Collection[Exclusion] = (),
    common: Collection[str] = (),
) -> list[Clip]:
    """Return a row for each clip, and for each recording that gave none.

    A row's `split` is "unused" or "rejected", or is empty if the clip can be used. `reports` has
    each shard's decode report, in order. `common` names the clips that are mostly a stretch that
    many recordings share. They are left unused, unless they are in the corpus's own test set.
    """
    clips = list(_joined(recordings, reports, set(exclusions)))
    for at, clip in enumerate(clips):
        if clip.clip in common and not clip.split and clip.given_split != "test":
            clips[at] = clip._replace(split="unused", reason=COMMON)
    usable = {clip.clip: clip for clip in clips if not (clip.split or clip.clip in common)}
    copies = [copy for copy in copies if copy.clip in usable and copy.other in usable]
    conflicts = _under_two_labels(usable, copies)
    alike = [[copy.clip, copy.other] for copy in copies]
    for names in variants(recordings):
        alike.append([name for name in names if name in usable])
    firsts = _first_copies([names for names in alike if len(names) > 1])
    return _marked(clips, conflicts, firsts)


def _marked(clips: list[Clip], conflicts: dict[str, str], firsts: dict[str, str]) -> list[Clip]:
    """Set aside the clips whose sound has another label too, and fill in `copy_of`.

    If that is half or more of a recording's clips, the recording is rejected, as a single row.
    """
    result = []
    for _, group in groupby(clips, lambda clip: clip.recording):
        its_clips = list(group)
        reasons = [conflicts[clip.clip] for clip in its_clips if clip.clip in conflicts]
        if 2 * len(reasons) >= len(its_clips):
            first = its_clips[0]
            result.append(first._replace(split="rejected", reason=min(reasons), sound_hash=""))
            continue
        for clip in its_clips:
            if clip.clip in conflicts:
                clip = clip._replace(split="unused", reason="the same audio has another label")
            if clip.clip in firsts:
                clip = clip._replace(copy_of=firsts[clip.clip])
            result.append(clip)
    return result


def _joined(
    recordings: Iterable[Recording], reports: Iterable[Sequence[Clip]], exclusions: set[Exclusion]
) -> Iterator[Clip]:
    """Yield the decoded clips, in the recordings' order, with what the corpus says of each."""
    decoded: dict[str, list[Clip]] = defaultdict(list)
    for number, report in enumerate(reports):
        shard = shard_name(number)
        for clip in report:
            decoded[clip.recording].append(clip._replace(shard=shard))
    for row in recordings:
        if row.unused or row.rejected:  # it was not decoded
            clips = [Clip(row.name, row.file, recording=row.name)]
        else:
            clips = decoded.pop(row.name)
        for clip in clips:
            if row.unused:
                split, reason = "unused", row.unused
            # An exclusion that names no clip is for all of the recording's.
            elif (row.name, "") in exclusions or (row.name, clip.clip) in exclusions:
                split, reason = "unused", EXCLUDED
            elif row.rejected or clip.reason:
                split, reason = "rejected", row.rejected or clip.reason
            else:
                split, reason = "", ""  # usable: the split will give it a side
            yield clip._replace(
                file=row.shown_file,
                file_hash=row.origin or _hash_of(row.cut_from) or clip.file_hash,
                label=row.label,
                speaker=row.speaker,
                speaker_guessed=int(row.speaker_guessed),
                given_split=row.split,
                split=split,
                reason=reason,
                shard=clip.shard if clip.sound_hash else "",  # no shard stores a row with no sound
            )


def _hash_of(recording: str) -> str:
    """Return a stand-in for the hash of a recording of which the corpus has only pieces.

    The pieces share it, which ties them together. With no such recording, it is empty.
    """
    return f"{stable_hash('recording', recording):016x}" if recording else ""


def _under_two_labels(clips: dict[str, Clip], copies: Sequence[Copy]) -> dict[str, str]:
    """Return the names of the clips whose sound another class has too, each with its reason."""
    uses = Counter(clip.sound_hash for clip in clips.values())
    repeated = [clip for clip in clips.values() if uses[clip.sound_hash] > 1]
    # For each repeated sound, the first clip under each label.
    labelled: dict[str, dict[str, Clip]] = defaultdict(dict)
    for clip in repeated:
        labelled[clip.sound_hash].setdefault(clip.label, clip)
    identical = [(clip, other) for clip in repeated for other in labelled[clip.sound_hash].values()]
    alike = [(clips[copy.clip], clips[copy.other]) for copy in copies if copy.share >= SAME_SPEECH]
    alike_reversed = [(other, clip) for clip, other in alike]
    reasons: dict[str, str] = {}
    for clip, other in identical + alike + alike_reversed:
        if clip.label and other.label and clip.label != other.label:
            reason = f"the same audio is labelled {other.label} in {other.file}"
            reasons[clip.clip] = min(reason, reasons.get(clip.clip, reason))
    return reasons


def _first_copies(copies: Sequence[list[str]]) -> dict[str, str]:
    """Map each clip in these sets of copies to the first, by name, that it is tied to.

    Sets that share a clip count as one.
    """
    groups = connect(copies)
    first_in_group: dict[int, str] = {}
    for group, names in zip(groups, copies, strict=True):
        first_in_group[group] = min(*names, first_in_group.get(group, names[0]))
    firsts = {}
    for group, names in zip(groups, copies, strict=True):
        for name in names:
            firsts[name] = first_in_group[group]
    return firsts


def check_rejected_share(
    rejected: Sequence[Clip] | Sequence[Utterance],
    tried: int,
    *,
    limit: float,
    listed_in: str = "rejected.csv",
) -> None:
    """Stop when so many inputs failed that the corpus or the config is likely at fault."""
    if len(rejected) > limit * tried:
        causes = Counter(row.reason.partition(":")[0] for row in rejected)
        common = first_few((f"{cause} ({count})" for cause, count in causes.most_common()), 3)
        raise SpeechmillError(
            f"{len(rejected)} of {tried} inputs were rejected, more than max_rejected: {limit}. "
            f"Causes: {common}; for example {rejected[0].file}. All are in {listed_in}"
        )
