"""Finds the recipe that trains a network."""

from pkgutil import resolve_name

from speechmill.config.models.base import Network
from speechmill.training.data import LanguageData, PairData
from speechmill.training.task import Task


def recipe_for(network: Network, data: LanguageData | PairData) -> Task:
    """Return the task that trains a network with those settings on that data."""
    recipe = resolve_name(f"speechmill.networks.{network.name}.recipe:{network.recipe_name}")
    task: Task = recipe(network, data)
    return task
