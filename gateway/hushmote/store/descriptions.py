"""Descriptions attached to nodes, and what the site has learnt about reading datasheets."""

import json
import sqlite3
from functools import cache
from typing import Any, NamedTuple

from hushmote.store.bookmarks import Bookmark
from hushmote.store.rows import Rows


class Plausible(NamedTuple):
    low: float
    high: float
    unit: str


class Attachment(NamedTuple):
    node: str
    name: str
    attached_ms: int
    description: dict[str, Any]
    plausible: dict[str, Plausible]  # by channel


class Lesson(NamedTuple):
    label: str
    concept: str
    part: str
    parent: str = ""  # the concept or part that a new concept is under. Empty: the top
    companion: str = ""  # a known concept that it was listed with
    by_owner: bool = False


class Correction(NamedTuple):
    digest: str
    concept: str
    value: str
    title: str  # so that a corrected kind teaches the classifier


class Descriptions:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._attached, self._lessons = Rows(db, "descriptions"), Rows(db, "lessons")
        self._corrections = Rows(db, "datasheet_corrections")
        self._revision = Bookmark(Rows(db, "bookmarks"), "descriptions:revision", 0)

    def revision(self) -> int:
        return self._revision.get()

    def attachments(self) -> list[Attachment]:
        rows = self._attached.select("ORDER BY node, name")
        parsed = cache(json.loads)  # many nodes have the same one
        return [
            Attachment(node, name, time_ms, parsed(description), _ranges(plausible))
            for node, name, time_ms, description, plausible in rows
        ]

    def attach(self, attachment: Attachment) -> None:
        row = (*attachment[:3], json.dumps(attachment.description), json.dumps(attachment.plausible))
        self._attached.put(row)
        self._touch()

    def detach(self, node: str, name: str) -> None:
        self._db.execute("DELETE FROM descriptions WHERE node = ? AND name = ?", (node, name))
        self._touch()

    def lessons(self) -> list[Lesson]:
        return [Lesson(*row) for row in self._lessons.select("ORDER BY rowid")]

    def learn(self, lesson: Lesson) -> None:
        """Only the owner replaces a lesson."""
        self._lessons.put(lesson, "REPLACE" if lesson.by_owner else "INSERT OR IGNORE")
        self._touch()

    def corrections(self) -> list[Correction]:
        return [Correction(*row) for row in self._corrections.select()]

    def correct(self, correction: Correction) -> None:
        self._corrections.put(correction)
        self._touch()

    def _touch(self) -> None:
        self._revision.set(self.revision() + 1)


def _ranges(text: str) -> dict[str, Plausible]:
    return {channel: Plausible(*fields) for channel, fields in json.loads(text).items()}
