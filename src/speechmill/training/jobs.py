"""The job that trains a language model."""

from functools import partial

from speechmill.job import Job
from speechmill.settings import CnnSettings, Frontend, ModelSettings, TdnnSettings, WhisperSettings
from speechmill.training.cnn import CnnTask
from speechmill.training.loop import train
from speechmill.training.task import Task
from speechmill.training.tdnn import TdnnTask
from speechmill.training.team import Member
from speechmill.training.whisper import WhisperTask


def train_model(
    job: Job, *, name: str, model: ModelSettings, frontend: Frontend, seed: int
) -> None:
    train(job, partial(make_task, model, frontend), name=name, seed=seed)


def make_task(model: ModelSettings, frontend: Frontend, job: Job, member: Member) -> Task:
    match model:
        case CnnSettings():
            return CnnTask(job.layout, frontend, model)
        case TdnnSettings():
            return TdnnTask(job.layout, frontend, model)
        case WhisperSettings():
            return WhisperTask(job, member, frontend, model)
