"""Plots, drawn with no display."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure
from numpy.typing import NDArray

from speechmill.config.sampling import PICTURE_RATE
from speechmill.spectrogram.picture import FFT, HOP, ROWS, Pixels

GREY_RANGE = 80  # decibels below the loudest pixel that are told apart


def curves(name: str, history: Sequence[Mapping[str, str]]) -> Figure:
    """Plot a model's loss, and its accuracy if it has one, from the rows of its training log."""
    measures = [measure for measure in ("loss", "accuracy") if measure in history[0]]
    figure = Figure(figsize=(4.6 * len(measures), 2.8), layout="constrained")
    [panels] = figure.subplots(1, len(measures), squeeze=False)
    for axes, measure in zip(panels, measures, strict=True):
        for column, label, style in (
            (measure, "training", "-"),
            (f"val_{measure}", "validation", "o-"),
        ):
            points = [(float(row["step"]), float(row[column])) for row in history if row[column]]
            axes.plot(*zip(*points, strict=True), style, label=label, markersize=4)
        axes.set(xlabel="step", ylabel=measure, title=f"{name}: {measure}")
        axes.set_ylim(0, 1.02 if measure == "accuracy" else None)
        axes.grid(alpha=0.3)
        axes.legend()
    return figure


def confusion_overview(counts: NDArray[np.integer]) -> Figure:
    """Plot the whole confusion matrix at a glance, for when its table has to scroll."""
    figure = Figure(figsize=(5.6, 4.8), layout="constrained")
    axes = figure.subplots()
    shares = counts / np.maximum(1, counts.sum(1, keepdims=True))
    cells = axes.imshow(shares, cmap="Blues", norm=PowerNorm(0.5, 0, 1))
    figure.colorbar(cells, label="share of the spoken language's clips")
    axes.set(xlabel="guessed (label id)", ylabel="spoken (label id)")
    return figure


def spectrogram(pixels: Pixels, *, offset: int = 0, top_khz: float | None = None) -> Figure:
    """Plot a picture with axes, and with 0 Hz at the bottom, where readers expect it.

    `offset` is the column of the whole clip's picture at which this one starts.
    """
    figure = Figure(figsize=(4.6, 2.4), layout="constrained")
    axes = figure.subplots()
    start = offset * HOP / PICTURE_RATE
    end = (offset + pixels.shape[1]) * HOP / PICTURE_RATE
    loudest = int(pixels.max())
    axes.imshow(
        pixels,
        origin="lower",
        aspect="auto",
        cmap="magma",
        vmin=loudest - GREY_RANGE,
        vmax=loudest,
        extent=(start, end, 0, ROWS * PICTURE_RATE / FFT / 1000),
    )
    axes.set(xlabel="seconds", ylabel="kHz", ylim=(0, top_khz))
    return figure
