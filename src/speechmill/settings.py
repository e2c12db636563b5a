"""`ComputeSettings`, under the name that programs have imported since 0.2.0."""

from speechmill.config.settings import ComputeSettings

__all__ = ["ComputeSettings"]
