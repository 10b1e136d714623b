"""Writes the audit log, and keeps secrets out of it."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import is_dataclass
from typing import Any

from hushmote.config.driver_file import site_drivers
from hushmote.config.settings import SiteConfig
from hushmote.site.references import is_keyed_by_name, with_name
from hushmote.store.audit_log import HIDDEN, AuditEntry, AuditLog, concealed
from hushmote.store.names import Rename
from hushmote.store.store import Store

# The arguments of actions that are known to be no secrets.
_PUBLIC = re.compile(
    "accept|attach|bulk|by|channel|corrections|descriptions|detach|device|end_ms|frame_size|ids|kind|lessons"
    "|link|name|nodes?|note|one|other|quality|seconds|start_ms|units?|verdict"
    "|history|is_new|live|may_acknowledge|person|room"
)
_BULK = ("time_ms", "values", "settings")  # an import's samples, and what the entries `edit` hold anyway
_KEY = re.compile(r'[\w-]+|"(?:\\.|[^"\\])*"')  # in a setting's path

_json = json.JSONEncoder(ensure_ascii=False, default=str).encode


def log_action(store: Store, action: str, arguments: Mapping[str, Any], now_ms: int) -> None:
    if arguments.get("files") == {}:  # an import with no building, which only notes where the nodes are
        return
    if points := arguments.get("points"):
        arguments = vars(points)
        if len(points.time_ms):
            arguments = arguments | {
                "start_ms": int(points.time_ms.min()),
                "end_ms": int(points.time_ms.max()) + 1,
            }
    details = {name: _brief(name, value) for name, value in arguments.items() if name not in _BULK}
    store.table(AuditLog).add(AuditEntry(now_ms, action, details))


def log_settings(store: Store, config: SiteConfig, now_ms: int) -> None:
    """Notes each setting that differs from when site.toml was last put into effect."""
    if not config.table:
        return
    before = json.loads(store.last_run.settings.get())
    after = concealed(dict(_settings("", config.table.layers[0][1])), site_drivers(config.folder))
    if before == after:
        return
    store.last_run.settings.set(json.dumps(after))
    if before is not None:  # a first reading changes nothing
        for name in sorted(before.keys() | after.keys()):
            if before.get(name) != after.get(name):
                details = {"setting": name, "from": _shown(before.get(name)), "to": _shown(after.get(name))}
                store.table(AuditLog).add(AuditEntry(now_ms, "edit", details))


def log_rename(store: Store, rename: Rename) -> None:
    """As one entry. The settings that were last noted take the new name, so none of them counts as edited."""
    time_ms, old, new = rename
    store.table(AuditLog).add(AuditEntry(time_ms, "rename", {"node": new, "from": old}))
    if before := json.loads(store.last_run.settings.get()):
        after = {}
        for path, text in before.items():
            keys = setting_keys(path)
            place = tuple(
                new if key == old and is_keyed_by_name(tuple(keys[:at])) else key
                for at, key in enumerate(keys)
            )
            value = text if text.startswith(HIDDEN) else _json(with_name(place, json.loads(text), old, new))
            after[".".join(map(_quoted, place))] = value
        store.last_run.settings.set(json.dumps(after))


def setting_keys(path: str) -> list[str]:
    return [json.loads(key) if key[0] == '"' else key for key in _KEY.findall(path)]


def _brief(name: str, value: Any) -> object:
    if isinstance(value, Mapping):  # files and firmware, by name
        return sorted(value)
    if is_dataclass(next(iter(value), None) if isinstance(value, list | tuple) else None):  # descriptions
        return [each.name for each in value]
    return value if not value or _PUBLIC.fullmatch(name) else HIDDEN


def _settings(path: str, value: Any) -> Iterator[tuple[str, str]]:
    """Each as JSON, by its path."""
    if isinstance(value, dict) and (value or not path):
        for name, inner in value.items():
            yield from _settings(f"{path}.{_quoted(name)}" if path else _quoted(name), inner)
    else:
        yield path, _json(value)


def _quoted(key: str) -> str:
    return key if re.fullmatch(r"[\w-]+", key) else _json(key)


def _shown(text: str | None) -> str | None:
    return HIDDEN if text and text.startswith(HIDDEN) else text
