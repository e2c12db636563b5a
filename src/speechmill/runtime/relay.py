"""Lets forked processes share a GPU that only their parent can use, with their work in batches."""

from collections.abc import Callable
from multiprocessing import get_context
from multiprocessing.connection import Connection, wait
from threading import Thread
from typing import Any


class Relay[Request, Reply]:
    """Carries requests from forked processes to their parent, and its replies back.

    The parent gives `answer_all` every request that is waiting, so a batch grows while the one
    before it is worked on. The steps are `open`, forking, `connect` in each child, and `serve`.
    """

    def __init__(self, answer_all: Callable[[list[Request]], list[Reply]]) -> None:
        self._answer_all = answer_all
        self._to_parent: Connection | None = None

    def open(self, processes: int) -> None:
        """Make a pipe for each of so many processes, before they are forked."""
        context = get_context("fork")
        self._pipes = [context.Pipe() for _ in range(processes)]
        self._taken = context.Value("i", 0)

    def connect(self) -> None:
        """In a forked process, take a pipe that no other has."""
        with self._taken.get_lock():
            _, self._to_parent = self._pipes[self._taken.value]
            self._taken.value += 1

    def ask(self, request: Request) -> Reply:
        """Return the reply to a request. A process that has not connected answers it itself."""
        if self._to_parent is None:
            return self._answer_all([request])[0]
        self._to_parent.send(request)
        reply: Reply | Exception = self._to_parent.recv()
        if isinstance(reply, Exception):
            raise reply
        return reply

    def serve(self) -> Thread:
        """In the parent, start a thread that answers until the forked processes have ended."""
        for _, childs_end in self._pipes:
            childs_end.close()
        thread = Thread(target=self._serve, daemon=True)
        thread.start()
        return thread

    def _serve(self) -> None:
        children = [parents_end for parents_end, _ in self._pipes]
        try:
            while True:
                waiting: list[Any] = wait(children)
                replies = self._replies([child.recv() for child in waiting])
                for child, reply in zip(waiting, replies, strict=True):
                    child.send(reply)
        except EOFError, OSError:  # each child holds every pipe, so all of them have ended
            for child in children:
                child.close()

    def _replies(self, requests: list[Request]) -> list[Reply] | list[Exception]:
        """Return a reply to each request, or else the error, so that no child waits in vain."""
        try:
            return self._answer_all(requests)
        except Exception as error:
            return [error] * len(requests)
