"""The rows of speechmill's own tables: clips, copies, exclusions, segments and utterances."""

from collections.abc import Iterable
from typing import NamedTuple

from speechmill.runtime.seeds import stable_hash

PARTS = ("train", "val", "test")
SCORED_PARTS = ("val", "test")


def shard_name(number: int) -> str:
    """Return a shard's number as it is written in paths and tables, such as 007."""
    return f"{number:03d}"


class Clip(NamedTuple):
    """A contiguous piece of a recording, as a row of `clips.csv`.

    A recording that gave no clip has a row too, with no sound.
    """

    clip: str
    file: str
    start: float = 0.0  # seconds into the file
    seconds: float = 0.0
    label: str = ""
    speaker: str = ""
    group: str = ""  # the first of the clips that must lie on the same side as this one
    tied_by: str = ""  # what ties it to them: identical, recording, copy, speaker or source
    split: str = ""  # train, val, test, unused or rejected; empty until the split is made
    reason: str = ""  # why it is unused or rejected
    given_split: str = ""  # the side that the corpus itself gives it, if any
    recording: str = ""
    shard: str = ""
    file_hash: str = ""
    sound_hash: str = ""  # of the decoded samples
    level_db: float = 0.0
    clipped: float = 0.0  # the share of samples at full scale
    bandwidth_hz: int = 0
    source_rate: int = 0
    codec: str = ""
    bad_packets: int = 0
    speaker_guessed: int = 0  # 1 if the speaker is only a folder's name, or was found in the path
    copy_of: str = ""  # the first of the clips that share sound with this one


def has_speaker(clip: Clip) -> bool:
    """Tell whether the corpus names a clip's speaker.

    A guess does not count. Nor does the recording's name, which is Kaldi's word for no speaker.
    """
    return clip.speaker not in ("", clip.recording) and not clip.speaker_guessed


def hash_of_side(clips: Iterable[Clip], side: str) -> str:
    """Return a hash of the sounds and the labels on one side of a split."""
    labelled_sounds = sorted(
        f"{clip.sound_hash} {clip.label}" for clip in clips if clip.split == side
    )
    return f"{stable_hash(*labelled_sounds):016x}"


class Copy(NamedTuple):
    """Two clips that hold the same stretch of sound, in the order of their names."""

    clip: str
    other: str
    seconds: float  # the length of the shared stretch
    share: float  # that length, as a fraction of the shorter clip


class Exclusion(NamedTuple):
    """A recording, or one clip of it, that the user wants left out."""

    recording: str
    clip: str  # empty for all the recording's clips


class Segment(NamedTuple):
    """A training example of the enhancement branch, as in `segments.csv`."""

    split: str
    clip: str
    shard: str
    start: int  # in samples
    additive: int = 1  # copied from its `Utterance`
    mixed: int = 0  # 1 if speechmill made its noisy side
    has_room: int = 0  # 1 if that has a room, and so the dry speech is stored too


class Utterance(NamedTuple):
    """A noisy and clean pair of the enhancement branch, or a noise that cannot be used."""

    clip: str
    file: str
    speaker: str = ""
    shard: str = ""
    samples: int = 0
    split: str = ""  # as for a clip, or noise
    reason: str = ""
    given_split: str = ""
    speech_hash: str = ""  # of the clean file's samples
    additive: int = 1  # 1 if the noisy side is the clean one with a noise added, and nothing else
    speaker_guessed: int = 0  # 1 if no pattern or list names the speaker
    # What was mixed in. Each is empty where it does not apply, and so is kept as text.
    noise: str = ""  # a file
    offset: str = ""  # seconds into that file
    snr: str = ""  # in dB; it is measured for a recorded pair
    rir: str = ""  # a file

    @property
    def is_mixed(self) -> bool:
        """Whether speechmill made its noisy side."""
        return bool(self.noise or self.rir)


class Sound(NamedTuple):
    """A noise or a room's impulse response, to be mixed into clean speech."""

    root: str  # the setting that names its folder: noise, test_noise or rirs
    file: str
    content: str  # a hash of the file
    side: str  # train, test or both
    blocks: int = 0  # how many records of it are stored for training
    reason: str = ""  # why it cannot be used

    @property
    def is_room(self) -> bool:
        return self.root == "rirs"
