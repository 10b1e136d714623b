"""Alerts about the gateway's own parts: links, the broker, notifiers, the disk, the store and site.toml."""

from collections.abc import Collection

from hushmote.alerts.engine import AlertEngine
from hushmote.store.alerts import DOWN, Subject

BROKER, DEVICES, DISK, HTTP, SETTINGS, STORE = "broker", "devices", "disk", "HTTP", "site.toml", "store"

_GRACE_MS = 60_000  # long enough to restart a broker, plug a stick in again, or correct a typing mistake


def note_part(engine: AlertEngine, name: str, problem: str, now_ms: int) -> None:
    """A problem raises an alert if it lasts. An empty one ends it."""
    if problem:
        engine.begin_after(_GRACE_MS, Subject(DOWN, name=name), problem, now_ms)
    else:
        engine.end(Subject(DOWN, name=name), now_ms)


def keep_parts(engine: AlertEngine, names: Collection[str], now_ms: int) -> None:
    """Ends the alerts about the parts that site.toml no longer has."""
    kept = {DEVICES, DISK, STORE, *names}
    engine.end_all(lambda subject: subject.kind == DOWN and subject.name not in kept, now_ms)
