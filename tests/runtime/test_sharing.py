"""A job's work among threads and processes."""

import os
import signal
import subprocess
import sys
import time
from concurrent.futures.process import BrokenProcessPool
from itertools import count, islice
from pathlib import Path

import psutil
import pytest
from helpers import wait_for

from speechmill.cli.files import each_file
from speechmill.runtime.errors import DamagedFile, PassingTrouble
from speechmill.runtime.processes import in_processes
from speechmill.runtime.relay import Relay
from speechmill.runtime.threads import in_threads


@pytest.mark.parametrize("tasks", [0, 2, 3, 70])
def test_results_come_in_order_from_every_process(tasks):
    def task(number):
        yield from ((number, at, os.getpid()) for at in range(number))

    results = list(in_processes(lambda: map(task, range(1, tasks + 1)), 3))
    assert [own[:2] for own in results] == [(n, at) for n in range(tasks + 1) for at in range(n)]
    assert len({own[2] for own in results} - {os.getpid()}) == min(3, tasks)


@pytest.mark.parametrize("killed", [False, True])
def test_a_process_that_fails_fails_the_job(killed):
    def task(number):
        if number == 3:
            os.kill(os.getpid(), signal.SIGKILL if killed else 0)
            raise DamagedFile(Path("a.wav"), "it is cut short")
        yield number

    with pytest.raises(PassingTrouble if killed else DamagedFile):
        list(in_processes(lambda: map(task, range(9)), 2))


def test_processes_end_when_their_job_is_killed():
    script = """if True:
        import itertools, time
        from speechmill.runtime.processes import in_processes
        for _ in in_processes(lambda: [itertools.count()] * 2, 2):
            print(flush=True), time.sleep(3600)
    """
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as job:
        job.stdout.readline()
        children = psutil.Process(job.pid).children()
        job.kill()
    assert len(children) == 2
    wait_for(lambda: all(not own.is_running() or own.status() == "zombie" for own in children))


def test_forked_processes_have_their_parent_answer_in_batches():
    sizes = []

    def squares(numbers):
        sizes.append(len(numbers))
        time.sleep(0.02)  # the other processes ask meanwhile
        return [(number**2, os.getpid()) for number in numbers]

    relay = Relay(squares)
    for _ in range(2):
        replies = list(each_file(relay.ask, range(40), 4, relay))
        assert replies == [(number**2, os.getpid()) for number in range(40)]
    assert sum(sizes) == 80 and 1 < max(sizes) <= 4


def test_an_error_in_the_parent_or_a_killed_process_ends_the_work():
    def fail(numbers):
        raise PassingTrouble("the GPU is full")

    failing = Relay(fail)
    with pytest.raises(PassingTrouble, match="the GPU is full"):
        list(each_file(failing.ask, range(9), 2, failing))

    def work(number):
        os.kill(os.getpid(), signal.SIGKILL if number == 3 else 0)
        return relay.ask(number)

    relay = Relay(list)
    with pytest.raises(BrokenProcessPool):
        list(each_file(work, range(9), 2, relay))


def test_threads_keep_the_order_and_read_only_a_little_ahead():
    items = count()
    assert list(islice(in_threads(lambda n: n * n, items, 3), 20)) == [n * n for n in range(20)]
    assert next(items) < 30
