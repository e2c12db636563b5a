"""Names the versions of the scored speech, for their folders and files."""

from speechmill.config.whole import ENHANCER

MADE_FROM = {"noisy": "enhanced", "clean": "from_clean"}  # by the side that a model was given


def version_of(model: str, side: str = "noisy") -> str:
    """Return the name of what a model makes of one side, such as `enhanced` or `from_clean-a`."""
    return MADE_FROM[side] if model == ENHANCER else f"{MADE_FROM[side]}-{model}"


def model_and_side(version: str) -> tuple[str, str]:
    """Return the arguments for which `version_of` gives that name."""
    kind, _, model = version.partition("-")
    [side] = [side for side, made in MADE_FROM.items() if made == kind]
    return model or ENHANCER, side
