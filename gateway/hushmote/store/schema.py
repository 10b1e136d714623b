"""The store's tables, as the scripts in `migrations` make them."""

import sqlite3
from contextlib import closing
from functools import cache
from importlib.resources import files

from hushmote.names import composed
from hushmote.store.checksums import Layout


def migrations() -> list[str]:
    scripts = sorted((files(__package__) / "migrations").iterdir(), key=lambda script: script.name)
    return [script.read_text() for script in scripts if script.name.endswith(".sql")]


def run_scripts(db: sqlite3.Connection, scripts: list[str]) -> None:
    """In one transaction, which the caller commits."""
    db.create_function("composed", 1, composed, deterministic=True)
    db.executescript("\n".join(["BEGIN;", *scripts]))


@cache
def blank_store() -> bytes:
    """Serialized."""
    with closing(sqlite3.connect(":memory:")) as db:
        run_scripts(db, migrations())
        db.commit()
        return db.serialize()


@cache
def layouts() -> dict[str, Layout]:
    """By table. They are not taken from a site's store, whose own schema may be damaged."""
    with closing(_blank()) as db:
        tables = db.execute("SELECT name FROM sqlite_schema WHERE type = 'table'").fetchall()
        return {table: Layout(db, table) for (table,) in tables}


def has_our_tables(db: sqlite3.Connection) -> bool:
    """Is each of their columns as it should be?"""
    query = 'SELECT name, type, "notnull", pk FROM pragma_table_info(?)'
    with closing(_blank()) as blank:
        return all(
            db.execute(query, (table,)).fetchall() == blank.execute(query, (table,)).fetchall()
            for table in layouts()
        )


def _blank() -> sqlite3.Connection:
    db = sqlite3.connect(":memory:")
    db.deserialize(blank_store())
    return db
