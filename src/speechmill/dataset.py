"""The datasets, under the name that programs have imported since 0.1.0."""

from speechmill.training.datasets import SpectrogramDataset, WaveformDataset

__all__ = ["SpectrogramDataset", "WaveformDataset"]
