"""Finds the recipe that trains a network."""

from pkgutil import resolve_name

from speechmill.config.models.base import Network
from speechmill.config.models.own import OwnEnhancerSettings, OwnSettings
from speechmill.networks.file import load_model
from speechmill.training.data import LanguageData, PairData
from speechmill.training.task import Task


def recipe_for(network: Network, data: LanguageData | PairData) -> Task:
    """Return the task that trains a network with those settings on that data."""
    recipe = resolve_name(f"speechmill.networks.{network.name}.{network.recipe}")
    task: Task = recipe(network, data)
    if data.start:
        own_class = (
            network.network if isinstance(network, OwnSettings | OwnEnhancerSettings) else None
        )
        task.inherit(load_model(data.start, own_class))
    return task
