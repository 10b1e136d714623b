"""Faults found in a file."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager

from hushmote.errors import UserError


class FileProblem(Exception):
    """The cause and its remedy, with the line and the value at fault where there are such."""

    def __init__(self, cause: str, line: int | None = None, value: str | None = None) -> None:
        super().__init__(cause if value is None else f"{shown(value)} {cause}")
        self.line = line


class NoReadings(FileProblem):
    """No fault in one file of many: a logger may have been off that day."""


@contextmanager
def blamed_on(file: object) -> Iterator[None]:
    """Makes each problem a `UserError` that names the file."""
    try:
        yield
    except FileProblem as problem:
        raise UserError(f"{file}{f', line {problem.line}' if problem.line else ''}: {problem}") from None


def shown(value: str) -> str:
    """A file's text made safe for a terminal: short, and with control characters escaped."""
    return repr(value if len(value) <= 60 else value[:60] + "…")


def typed(name: str) -> str:
    """A name from a file as it would be typed after an option."""
    return shlex.quote(name) if name.isprintable() and len(name) <= 60 else "NAME"
