"""The child process: load a user's code once, then answer requests until the parent goes."""

import sys
import time
from dataclasses import replace
from importlib.machinery import SourceFileLoader
from multiprocessing.connection import Connection
from pathlib import Path
from types import CodeType

from evalkit.errors import EvalkitError
from evalkit.execution.plugins.checkpoints import Checkpoints
from evalkit.execution.plugins.command import Command
from evalkit.execution.plugins.messages import Failure, Order, Reply, Request
from evalkit.execution.plugins.python_code import PythonCode, is_users
from evalkit.execution.plugins.seeding import Seeder


def serve(connection: Connection, scratch: Path) -> None:
    sys.path.append(str(Path.cwd()))
    _distrust_bytecode()
    code = connection.recv()
    checkpoints, seed = Checkpoints(code.forks), Seeder()

    def save_and_seed() -> None:
        # If what follows starts threads, it is all that a restored child has to repeat.
        checkpoints.save()
        seed(0)

    save_and_seed()
    try:
        run = PythonCode(code, save_and_seed) if code.command is None else Command(code, scratch)
    except EvalkitError as error:
        connection.send(Failure(str(error)))
        return
    connection.send(replace(run.profile, files=run.source_files()))
    while True:
        match connection.recv():
            case Order.SAVE:
                connection.send(checkpoints.save())
            case Order.RESTORE:
                # Its answer is whatever followed the last `save`.
                checkpoints.restore()
            case request:
                seed(request.seed)
                connection.send(_answer(run, request))


def _answer(run: PythonCode | Command, request: Request) -> Reply | Failure:
    start = time.process_time()
    try:
        return replace(run(request), seconds=time.process_time() - start)
    except EvalkitError as error:
        return Failure(str(error))


def _distrust_bytecode() -> None:
    """Compile users' modules from source: a .pyc misses an edit of equal size within the same second."""
    cached = SourceFileLoader.get_code

    def get_code(self: SourceFileLoader, fullname: str) -> CodeType | None:
        if is_users(self.path):
            return self.source_to_code(self.get_data(self.path), self.path)
        return cached(self, fullname)

    SourceFileLoader.get_code = get_code  # type: ignore[method-assign, assignment]
