"""Errors found in a file, and the options that may cure them."""

import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from hushmote.errors import UserError

Fix = tuple[tuple[str, str], ...]  # options that go together, each as its flag and its value


class FileProblem(Exception):
    """An error in a file: its cause, its line and value if it has them, and the options that may cure it."""

    def __init__(
        self, cause: str, line: int | None = None, value: str | None = None, fixes: Sequence[Fix] = ()
    ) -> None:
        self.cause = cause if value is None else f"{shown(value)} {cause}"
        self.line = line
        self.fixes = fixes  # alternatives, the likeliest first
        self.offers_fixes = True  # False where a fix only stands in for what the user must choose
        self.others: Sequence[FileProblem] = ()  # further problems, to be told in the same message

    def __str__(self) -> str:
        choices = " or ".join(" ".join(_spelled(*option) for option in fix) for fix in self.fixes)
        others = (f" Also{f', line {it.line}' if it.line else ''}: {it}" for it in self.others)
        return self.cause + (f" Use {choices}." if choices and self.offers_fixes else "") + "".join(others)


class NoReadings(FileProblem):
    """The file has no rows to read. In one file of many that is no error: the logger may have been off."""


def either(flag: str, *values: str) -> list[Fix]:
    """A fix for each value of one option."""
    return [((flag, value),) for value in values]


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
    return shlex.quote(name) if name.isprintable() and len(name) <= 200 else "NAME"


def _spelled(flag: str, value: str) -> str:
    return f"{flag}{'=' if flag == '--missing' or value.startswith('-') else ' '}{typed(value)}"
