"""Explains a command's failure, if the store is the cause."""

import sqlite3
from pathlib import Path

from hushmote.errors import UserError
from hushmote.series.damage import problem_with
from hushmote.store.failures import MAKE_ROOM, is_of_the_disk


def trouble_with_store(error: BaseException, store_file: Path) -> str:
    """Damage can surface as any error, so this may read the whole file."""
    if isinstance(error, BaseExceptionGroup):
        return trouble_with_store(error.exceptions[0], store_file)
    if is_of_the_disk(error):
        return f"{store_file} cannot be used ({error}). {MAKE_ROOM}"
    try:
        if problem := problem_with(store_file):
            return problem
    except UserError as unreadable:
        return str(unreadable)
    return f"{store_file} cannot be used ({error})" if isinstance(error, sqlite3.OperationalError) else ""
