"""What a run says about a split that falls short."""

from collections.abc import Mapping

from speechmill.runtime.errors import first_few

CHANNEL_NOTICE = (
    "the long-term spectrum gives the class away, so a model can score well by the voice, the room "
    "or the microphone. Record each class in more ways"
)


def leak_notice(side: str, matched: float) -> str:
    """Return the warning that a share (`matched`) of one side's clips sound like training."""
    return (
        f"at least {matched:.0%} of {side} clips share a voice or a source with training, so their "
        "accuracy flatters the model. Name the speakers, in a table or a pattern"
    )


def set_aside_notice(sizes: Mapping[str, int | str]) -> str:
    """Return the warning that these classes, each given with its size, are too small to use."""
    named = first_few((f"{label} ({size})" for label, size in sizes.items()), 12)
    return f"too few clips or speakers in {named}; see classes.min_clips"


def one_source_notice(labels: str) -> str:
    """Return the warning that these classes have one source in both training and validation."""
    return (
        f"the clips of {labels} sound like one source, or overlap, so training and validation "
        "share it. Validation then says nothing of other voices; add speakers, or a test set"
    )
