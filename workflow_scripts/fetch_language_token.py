"""Copies as much of a pretrained Whisper as names languages, from a folder or from Hugging Face."""

from speechmill.workflow.script import Output, log, run

from speechmill.networks.file import save_model
from speechmill.networks.whisper.pretrained import NoLanguageToken, language_token_model


def main(location: str, model: Output) -> None:
    """Save it as a `model` file. That is left empty if this Whisper cannot name languages."""
    try:
        save_model(model, "whisper", language_token_model(location))
    except NoLanguageToken as problem:
        log.warning(f"speechmill: {problem}, so the review goes without its opinion")
        model.touch()


if __name__ == "__main__":
    run(main)
