"""Trains a language model. Under torchrun, the processes share each batch."""

from copy import deepcopy
from pathlib import Path
from typing import Any

from speechmill.workflow.script import Output, Store, run

from speechmill.config.models import language_network
from speechmill.config.settings import ComputeSettings, Frontend
from speechmill.corpus.clips import Clip
from speechmill.inference.classifier import Classifier
from speechmill.inference.short_speech import fit_short_speech
from speechmill.networks.fitting import fit
from speechmill.runtime.files import read_lines, read_rows
from speechmill.store.sounds import read_sound
from speechmill.training.data import LanguageData


def main(
    clips: Path,
    labels: Path,
    stores: list[Store],
    sounds: list[Store],
    start: list[Path],
    encoder: list[Path],
    name: str,
    network: dict[str, Any],
    frontend: Frontend,
    split: dict[str, Any],
    checkpoints: Path,
    model: Output,
    history: Output,
    provenance: Output,
    compute: ComputeSettings = ComputeSettings(),
    threads: int = 1,
) -> None:
    """Train on the `clips`, and save the `model`, its `history` and its `provenance`.

    `stores` have the network's inputs, and `sounds` the clips' samples. `start` has the model to
    start from and `encoder` the pretrained encoder, if there is one.
    """
    data = LanguageData(
        read_rows(clips, Clip),
        read_lines(labels),
        stores,
        frontend,
        start=start[0] if start else None,
        encoder=encoder[0] if encoder else None,
    )
    trained = fit(language_network(network), data, name, checkpoints, split, compute, threads)
    if not trained:  # only the first process gets a result
        return
    trained.model.open_set["short_speech"] = fit_short_speech(
        Classifier(deepcopy(trained.model), compute),
        data.val,
        lambda clip: read_sound(sounds, clip.shard, clip.clip),
        trained.best["accuracy"],
    )
    trained.save(model, history, provenance)


if __name__ == "__main__":
    run(main)
