"""Explains a command's failure, if the store is the cause."""

from pathlib import Path

from hushmote.errors import UserError
from hushmote.store.copies import damage_in
from hushmote.store.failures import MAKE_ROOM, REPAIR, is_of_the_disk


def trouble_with_store(error: BaseException, store_file: Path) -> str:
    """Nothing, if the store is sound. Damage can surface as any error, so this may read the whole file."""
    if isinstance(error, BaseExceptionGroup):
        return trouble_with_store(error.exceptions[0], store_file)
    if is_of_the_disk(error):
        return f"{store_file} cannot be used ({error}). {MAKE_ROOM}"
    try:
        damage = store_file.exists() and damage_in(store_file)
    except UserError as unreadable:
        return str(unreadable)
    return f"{store_file} is damaged ({damage}). {REPAIR}" if damage else ""
