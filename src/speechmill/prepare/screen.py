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
    """A row for each clip, and for each recording that gave none. Each shard has a report.

    `common` names the clips that are mostly a common stretch. Only a test set keeps its own.
    """
    clips = list(_joined(recordings, reports, set(exclusions)))
    for at, clip in enumerate(clips):
        if clip.clip in common and not clip.split and clip.given_split != "test":
            clips[at] = clip._replace(split="unused", reason=COMMON)
    usable = {clip.clip: clip for clip in clips if not (clip.split or clip.clip in common)}
    copies = [copy for copy in copies if copy.clip in usable and copy.other in usable]
    rivals = _under_two_labels(usable, copies)
    alike = [[copy.clip, copy.other] for copy in copies]
    alike += [[name for name in names if name in usable] for names in variants(recordings)]
    firsts = _first_copies([names for names in alike if len(names) > 1])
    result = []
    for _, group in groupby(clips, lambda clip: clip.recording):
        own = list(group)
        faults = [rivals[clip.clip] for clip in own if clip.clip in rivals]
        if 2 * len(faults) >= len(own):
            result.append(own[0]._replace(split="rejected", reason=min(faults), sound_hash=""))
            continue
        for clip in own:
            if clip.clip in rivals:
                clip = clip._replace(split="unused", reason="the same audio has another label")
            result.append(clip._replace(copy_of=firsts[clip.clip]) if clip.clip in firsts else clip)
    return result


def _joined(
    recordings: Iterable[Recording], reports: Iterable[Sequence[Clip]], exclusions: set[Exclusion]
) -> Iterator[Clip]:
    decoded: dict[str, list[Clip]] = defaultdict(list)
    for number, report in enumerate(reports):
        shard = shard_name(number)
        for clip in report:
            decoded[clip.recording].append(clip._replace(shard=shard))
    for row in recordings:
        bare = Clip(row.name, row.file, recording=row.name)
        for clip in [bare] if row.unused or row.rejected else decoded.pop(row.name):
            excluded = not exclusions.isdisjoint([(row.name, ""), (row.name, clip.clip)])
            unused, rejected = row.unused or EXCLUDED * excluded, row.rejected or clip.reason
            yield clip._replace(
                file=row.shown_file,
                file_hash=row.origin or _hash_of(row.cut_from) or clip.file_hash,
                label=row.label,
                speaker=row.speaker,
                speaker_guessed=int(row.speaker_guessed),
                given_split=row.split,
                split="unused" if unused else "rejected" if rejected else "",
                reason=unused or rejected,
                shard=clip.shard if clip.sound_hash else "",
            )


def _hash_of(recording: str) -> str:
    """Stand in for the hash of a recording of which the corpus has only pieces, to tie them."""
    return f"{stable_hash('recording', recording):016x}" if recording else ""


def _under_two_labels(clips: dict[str, Clip], copies: Sequence[Copy]) -> dict[str, str]:
    """The clips whose sound another class has too, each with the reason for rejecting it."""
    uses = Counter(clip.sound_hash for clip in clips.values())
    repeated = [clip for clip in clips.values() if uses[clip.sound_hash] > 1]
    labelled: dict[str, dict[str, Clip]] = defaultdict(dict)
    for clip in repeated:
        labelled[clip.sound_hash].setdefault(clip.label, clip)
    pairs = [(clip, other) for clip in repeated for other in labelled[clip.sound_hash].values()]
    alike = [(clips[c.clip], clips[c.other]) for c in copies if c.share >= SAME_SPEECH]
    rivals: dict[str, str] = {}
    for clip, other in pairs + alike + [(other, clip) for clip, other in alike]:
        if clip.label and other.label and clip.label != other.label:
            reason = f"the same audio is labelled {other.label} in {other.file}"
            rivals[clip.clip] = min(reason, rivals.get(clip.clip, reason))
    return rivals


def _first_copies(copies: Sequence[list[str]]) -> dict[str, str]:
    """For each clip in these sets of copies, the first that it is tied to, even indirectly."""
    numbers = connect(copies)
    firsts: dict[int, str] = {}
    for number, names in zip(numbers, copies, strict=True):
        firsts[number] = min(*names, firsts.get(number, names[0]))
    return {name: firsts[n] for n, names in zip(numbers, copies, strict=True) for name in names}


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
