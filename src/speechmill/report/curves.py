"""Saves the plot of a model's training."""

from speechmill.files import read_csv
from speechmill.job import Job
from speechmill.report.figures import curves


def plot_curves(job: Job, *, name: str) -> None:
    with job.publishing(job.layout.curves(name)) as draft:
        curves(name, read_csv(job.layout.history(name))).savefig(draft, dpi=110)
