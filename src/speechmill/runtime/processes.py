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
    """The results of each task, one task after another.

    Every process lists the tasks, and runs each nth. So a task must do its work only when it is
    iterated over, and neither it nor its data is ever pickled.
    """
    if processes <= 1:
        for task in tasks():
            yield from task
        return
    context, readers = get_context("fork"), list[Connection]()
    for number in range(processes):
        reader, writer = context.Pipe(duplex=False)
        readers.append(reader)
        context.Process(
            target=_work, args=(tasks, number, processes, writer, readers), daemon=True
        ).start()
        writer.close()
    try:
        for reader in cycle(readers):
            while (message := reader.recv())[0] == "result":
                yield message[1]
            if message[0] == "error":
                raise message[1]
            if message[0] == "finished":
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
    with suppress(Exception):
        while True:
            writer.send(message := messages.get())
            if message[0] == "finished":
                break
    os._exit(0)
