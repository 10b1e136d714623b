"""Chooses the entries of the audit log that belong in a report."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

from hushmote.config.settings import SiteConfig
from hushmote.reports.summary import Span
from hushmote.series.reader import ALWAYS
from hushmote.site.audit_log import setting_keys
from hushmote.store.alerts import Alert
from hushmote.store.audit_log import AuditEntry, AuditLog
from hushmote.store.names import Names, Rename
from hushmote.store.store import Store

_OF_HISTORY = "mark", "unmark", "delete", "undo_import", "record"  # the actions that change a range of it
_NAMING = "node", "nodes", "name", "one", "other"  # the details that name a node


def audit_entries(
    store: Store,
    config: SiteConfig,
    period: Span,
    nodes: Collection[str],
    thresholds: Collection[str],
    alerts: Sequence[Alert],
) -> tuple[list[AuditEntry], list[AuditEntry]]:
    """Those made in the period, and those made since that bear on it.

    Given `nodes`, it leaves out what concerns only other nodes, their thresholds or their alerts.
    """
    renames, ids = store.table(Names).renames(), {alert.id for alert in alerts}
    tables = {*thresholds, *(name.removesuffix(end) for name in thresholds for end in (" low", " high"))}
    declared = (it.table for name in nodes if (it := config.nodes.get(name)))
    templates = {table.text("template", "") for table in declared if table}

    def is_ours(entry: AuditEntry) -> bool:
        match _setting(entry), entry.details.get("ids"):
            case ["thresholds", name, *_], _:
                return name in tables
            case ["templates", name, *_], _:
                return name in templates
            case _, list(acknowledged):
                return bool(ids.intersection(acknowledged))
        named = {_name_now(each, entry.time_ms, renames) for each in _named(entry)}
        return not named or not named.isdisjoint(nodes)

    log = store.table(AuditLog)
    during = log.within(*period)
    later = [each for each in log.within(period.end_ms, ALWAYS[1]) if _bears_on(each, period)]
    return (list(filter(is_ours, during)), list(filter(is_ours, later))) if nodes else (during, later)


def _bears_on(entry: AuditEntry, period: Span) -> bool:
    if keys := _setting(entry):
        return keys[0] in ("thresholds", "local", "retention") or "calibration" in keys[2:]
    if entry.action in _OF_HISTORY:
        details: Any = entry.details
        return bool(
            details.get("start_ms", ALWAYS[0]) < period.end_ms
            and details.get("end_ms", ALWAYS[1]) > period.start_ms
        )
    return entry.action == "rename"


def _setting(entry: AuditEntry) -> list[str]:
    return setting_keys(str(entry.details["setting"])) if entry.action == "edit" else []


def _named(entry: AuditEntry) -> Iterator[str]:
    match _setting(entry):
        case ["nodes" | "devices", name, *_] | ["profiles", "devices", name, *_]:
            yield name
    for key in _NAMING:
        if value := entry.details.get(key):
            yield from map(str, value if isinstance(value, list) else [value])


def _name_now(name: str, time_ms: int, renames: Sequence[Rename]) -> str:
    for rename in renames:
        if rename.time_ms > time_ms and rename.old == name:
            name = rename.new
    return name
