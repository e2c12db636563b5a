"""The networks, a package each.

`__init__` has the settings, the input and the cost, and needs no torch. `module` has the layers
and `recipe` the training.
"""

from typing import Any

from speechmill.networks.base import Network
from speechmill.networks.cnn import CnnSettings
from speechmill.networks.own import OwnSettings
from speechmill.networks.phasen import PhasenSettings
from speechmill.networks.tdnn import TdnnSettings
from speechmill.networks.whisper import WhisperSettings

LANGUAGE_NETWORKS: dict[str, type[Network]] = {
    kind.name: kind for kind in (CnnSettings, TdnnSettings, WhisperSettings)
}
NETWORKS = LANGUAGE_NETWORKS | {kind.name: kind for kind in (PhasenSettings, OwnSettings)}


def language_network(settings: dict[str, Any]) -> Network:
    """From an entry of the config's `models` that has been checked."""
    return LANGUAGE_NETWORKS.get(settings["network"], OwnSettings)(**settings)
