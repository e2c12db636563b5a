"""Shares out work that holds the GIL among forked processes, with results in order."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import cycle
from multiprocessing import get_context
from multiprocessing.connection import Connection
from queue import Queue
from typing import Any

from speechmill.runtime.errors import PassingTrouble

AHEAD = 32  # results that a process may hold until its turn comes


def in_processes[Result](
    tasks: Callable[[], Iterable[Iterable[Result]]], processes: int
) -> Iterator[Result]:
    """Run tasks in forked processes, and yield their results, one task after another.

    Every process lists the tasks, and runs each nth. So a task must do its work only when it is
    iterated over, and neither it nor its data is ever pickled.
    """
    if processes <= 1:
        for task in tasks():
            yield from task
        return
    context = get_context("fork")
    readers = list[Connection]()
    for number in range(processes):
        reader, writer = context.Pipe(duplex=False)
        readers.append(reader)
        context.Process(
            target=_work, args=(tasks, number, processes, writer, readers), daemon=True
        ).start()
        writer.close()
    try:
        for reader in cycle(readers):
            kind, value = reader.recv()
            while kind == "result":
                yield value
                kind, value = reader.recv()
            if kind == "error":
                raise value
            if kind == "finished":
                return
    except EOFError:
        raise PassingTrouble(
            "one of its processes was killed, perhaps for lack of memory"
        ) from None
    finally:
        for reader in readers:
            reader.close()


def _work(
    tasks: Callable[[], Iterable[Iterable[Any]]],
    number: int,
    processes: int,
    writer: Connection,
    readers: list[Connection],
) -> None:
    """Run the share of the tasks that falls to process `number`, and send back their results.

    A message is a kind and a value. The kinds are "result", "next" at the end of a task, "error",
    and "finished" when the process has no more to send.
    """
    for reader in readers:
        reader.close()  # so that sending fails, and this process ends, if its parent is gone
    messages = Queue[tuple[str, Any]](AHEAD)
    threading.Thread(target=_send, args=(messages, writer)).start()
    try:
        for at, task in enumerate(tasks()):
            if at % processes == number:
                for result in task:
                    messages.put(("result", result))
                messages.put(("next", None))
    except BaseException as error:
        messages.put(("error", error))
    messages.put(("finished", None))


def _send(messages: Queue[tuple[str, Any]], writer: Connection) -> None:
    """Send the queued messages to the parent, and end the process after the last or a failure."""
    with suppress(Exception):
        while True:
            kind, value = messages.get()
            writer.send((kind, value))
            if kind == "finished":
                break
    os._exit(0)
