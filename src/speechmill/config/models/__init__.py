"""The settings of each network, with its input and its cost. They need no torch."""

from typing import Any

from speechmill.config.models.base import Network
from speechmill.config.models.cnn import CnnSettings
from speechmill.config.models.own import OwnEnhancerSettings, OwnSettings
from speechmill.config.models.phasen import PhasenSettings
from speechmill.config.models.tdnn import TdnnSettings
from speechmill.config.models.whisper import WhisperSettings

LANGUAGE_NETWORKS: dict[str, type[Network]] = {
    kind.name: kind for kind in (CnnSettings, TdnnSettings, WhisperSettings)
}
NETWORKS = LANGUAGE_NETWORKS | {kind.name: kind for kind in (PhasenSettings, OwnSettings)}


def language_network(settings: dict[str, Any]) -> Network:
    """Return a network's settings, from an entry of the config's `models` that has been checked."""
    return LANGUAGE_NETWORKS.get(settings["network"], OwnSettings)(**settings)


def enhancing_network(settings: dict[str, Any]) -> Network:
    """Return a network's settings, from a checked entry of `enhancement.models`."""
    is_phasen = settings["network"] == PhasenSettings.name
    return PhasenSettings(**settings) if is_phasen else OwnEnhancerSettings(**settings)
