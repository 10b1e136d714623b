"""The audit log: each action, and each change of site.toml.

To keep secrets out of it, a value is recorded only where it is known not to be one.
"""

import hashlib
import json
import re
import sqlite3
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cache
from importlib.resources import files
from typing import NamedTuple

from hushmote.store.rows import Rows

HIDDEN = "(hidden)"
SETTINGS = "settings"  # the bookmark with each setting as it was last put into effect

_NAME = re.compile(r'[\w-]+|"(?:\\.|[^"\\])*"')  # in a setting's path
_TABLES_WITHOUT_SECRETS = re.compile(
    "applications|building|home_assistant|local|models|profiles|retention|thresholds"
)
_PUBLIC_KEYS = re.compile(
    # The broker, HTTP, alerts and links.
    "adapter|ca_file|cert_file|connections|host|hosts|key_file|listen|port|prefix|serial|tls|topics"
    "|zigbee2mqtt|every|days|hours|nodes|room|severity|threshold"
    # Nodes, devices and their channels.
    "|availability_topic|calibration|decimals|frames_per_day|from|history|id|ignore|kind|live|low|quantity"
    "|gain|offset|restarts|sensor|template|trust_availability|unit"
    # Boards and radios.
    "|address|battery_heads|baud|board|channel|empty|epoch|frame_size|full|gateway|link|mains|radio|router|rx"
    "|sleep|sleep_pin|ssid|tx|uart"
    # Sensors. Of the firmware's own drivers, any number or flag is shown too.
    "|driver|model|path|power_on|probe|pull|rom"
)
_MEASURE = re.compile(r".*_(s|ms|m|c|v|ua|mc|hz|ohm|dbm|percent)")  # such as period_s
_NUMBER = re.compile(r"-?[\d.]+")
_NEEDS_VACUUM = "needs_vacuum"


class AuditEntry(NamedTuple):
    time_ms: int
    action: str
    details: Mapping[str, object]


class AuditLog:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._rows = Rows(db, "deeds")

    def add(self, entry: AuditEntry) -> None:
        self._rows.add((*entry[:2], json.dumps(entry.details)))

    def add_once(self, entries: Sequence[AuditEntry]) -> None:
        """Those of one action, unless they are there from an attempt that was broken off."""
        if entries and not self._rows.first("WHERE time_ms = ? AND action = ? LIMIT 1", *entries[0][:2]):
            for entry in entries:
                self.add(entry)

    def within(self, start_ms: int, end_ms: int) -> list[AuditEntry]:
        rows = self._rows.select("WHERE time_ms >= ? AND time_ms < ? ORDER BY id", start_ms, end_ms)
        return [AuditEntry(time_ms, action, json.loads(details)) for _, time_ms, action, details in rows]


def concealed(settings: Mapping[str, str], site_drivers: Collection[str] = ()) -> dict[str, str]:
    """Settings by path, as JSON. One that may be a secret becomes a digest, which shows only a change."""
    own = _own_sensors(settings.items(), site_drivers)
    return {
        path: text if _may_show(path, text, own) else HIDDEN + hashlib.sha256(text.encode()).hexdigest()[:8]
        for path, text in settings.items()
    }


def remove_secrets(db: sqlite3.Connection) -> None:
    """Cleans a store of release 0.1.0, which hid only settings with names such as `password`.

    What is overwritten stays in the file's free pages and in the WAL, so both are written afresh.
    """
    query = "SELECT name, value FROM bookmarks WHERE name IN (?, ?) AND json_valid(value)"
    bookmarks = dict(db.execute(query, (SETTINGS, _NEEDS_VACUUM)))
    settings = json.loads(bookmarks.get(SETTINGS, "{}"))
    rows = db.execute("SELECT id, details FROM deeds WHERE action = 'edit' AND json_valid(details)")
    edits = {row: {"setting": "", "from": None, "to": None} | json.loads(text) for row, text in rows}
    logged = ((edit["setting"], edit[side]) for edit in edits.values() for side in ("from", "to"))
    own, changes = _own_sensors([*settings.items(), *logged]), db.total_changes
    with db:
        if (clean := concealed(settings)) != settings:
            db.execute("UPDATE bookmarks SET value = ? WHERE name = ?", (json.dumps(clean), SETTINGS))
        for row, edit in edits.items():
            secret = [side for side in ("from", "to") if not _may_show(edit["setting"], edit[side], own)]
            if secret:
                details = json.dumps(edit | dict.fromkeys(secret, HIDDEN))
                db.execute("UPDATE deeds SET details = ? WHERE id = ?", (details, row))
        if db.total_changes == changes and _NEEDS_VACUUM not in bookmarks:
            return
        db.execute("REPLACE INTO bookmarks VALUES (?, '1')", (_NEEDS_VACUUM,))  # in case this is cut short
    db.execute("VACUUM")
    with db:
        db.execute("DELETE FROM bookmarks WHERE name = ?", (_NEEDS_VACUUM,))
    db.execute("PRAGMA wal_checkpoint(TRUNCATE)")


def _may_show(path: str, text: str | None, own_sensors: set[str]) -> bool:
    names = _NAME.findall(path) or [""]
    if text is None or text == "{}" or text.startswith(HIDDEN) or _TABLES_WITHOUT_SECRETS.fullmatch(names[0]):
        return True
    if names[2:3] == ["sensors"] and own_sensors.intersection(names[3:4]):
        return names[4:] == ["driver"]
    if names[2:3] == ["sensors"] and (_NUMBER.fullmatch(text) or text in ("true", "false")):
        return True
    if "{" in text and names[-1] != "calibration":  # a list of tables, with keys of its own
        return False
    return bool(
        _PUBLIC_KEYS.fullmatch(names[-1]) or (_MEASURE.fullmatch(names[-1]) and _NUMBER.fullmatch(text))
    )


def _own_sensors(settings: Iterable[tuple[str, str | None]], site_drivers: Collection[str] = ()) -> set[str]:
    """Those with a site's own driver, whose options may mean anything."""
    drivers = ((_NAME.findall(path), text) for path, text in settings if path.endswith(".driver"))
    built_in = _built_in_drivers().difference(site_drivers)
    return {names[-2] for names, text in drivers if text and text.strip('"') not in built_in}


@cache
def _built_in_drivers() -> frozenset[str]:
    return frozenset(it.name.removesuffix(".py") for it in (files("hushmote_node") / "sensors").iterdir())
