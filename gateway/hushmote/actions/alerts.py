"""Acknowledges and snoozes alerts, and tries the notifiers."""

import asyncio
import unicodedata

from hushmote.actions.context import Context
from hushmote.alerts.notifier import notifiers_of, sender
from hushmote.config.alerts import MOST_IN_A_LIST
from hushmote.config.table import suggestion
from hushmote.errors import UserError
from hushmote.names import composed, name_problem
from hushmote.store.alerts import Alerts
from hushmote.times import duration

MAX_SNOOZE_S = 7 * 86_400
MAX_NOTE_LENGTH = 1000


async def acknowledge(
    context: Context, ids: list[int] | None = None, by: str = "", note: str = ""
) -> list[int]:
    """Stops the repeats of these alerts, or of all, and records who it was and what they did.

    A note is added even to an alert that has been acknowledged before. Gives the alerts that have changed.
    """
    alerts, (by, note) = context.pipeline.store.table(Alerts), _signature(by, note)
    for number in ids or ():
        if not 0 < number < 1 << 62 or not alerts.get(number):
            raise UserError(f"there is no alert {number}. `hushmote alerts` lists them.")
    waiting = {alert.id for alert in alerts.open() if alert.acknowledged_ms is None}
    chosen = sorted(waiting if ids is None else set(ids) if note else waiting.intersection(ids))
    context.pipeline.alerts.acknowledge(chosen, by, note, context.now_ms())
    return chosen


async def reopen(context: Context, ids: list[int], by: str = "") -> None:
    """Takes back the acknowledgement of these alerts. Both stay in their records."""
    alerts, (by, _) = context.pipeline.store.table(Alerts), _signature(by, "")
    found = filter(None, (alerts.get(number) for number in ids if 0 < number < 1 << 62))
    acknowledged = [alert.id for alert in found if alert.acknowledged_ms is not None]
    context.pipeline.alerts.reopen(acknowledged, by, context.now_ms())


async def snooze(context: Context, node: str, seconds: int, by: str = "", note: str = "") -> int:
    """Tells nobody of a node's alerts for so long from now. 0 ends a snooze. Gives the time of its end."""
    config, engine, (by, note) = context.reload(), context.pipeline.alerts, _signature(by, note)
    names = sorted(config.names.union(engine.snoozed))
    if node not in names:
        raise UserError(f'there is no node or device "{node}". {suggestion(node, names)}')
    if not 0 <= seconds <= MAX_SNOOZE_S:
        raise UserError(f"a snooze can last up to {duration(MAX_SNOOZE_S)}.")
    now_ms = context.now_ms()
    engine.snooze(node, until_ms := now_ms + seconds * 1000, by, note, now_ms)
    return until_ms


def _signature(by: str, note: str) -> tuple[str, str]:
    """Each on one line."""
    by, note = (" ".join(composed(text).split()) for text in (by, note))
    if by and (problem := name_problem(by)):
        raise UserError(f"{problem}.")
    if len(note) > MAX_NOTE_LENGTH or any(unicodedata.category(each) in ("Cc", "Cs") for each in note):
        raise UserError(f"a note can have up to {MAX_NOTE_LENGTH} characters, and no control characters.")
    return by, note


async def test_alert(context: Context) -> dict[str, str]:
    """Sends a test as a real alert is sent. Gives what went wrong with each notifier, or nothing."""
    config = context.reload()
    if not (notifiers := notifiers_of(config)):
        raise UserError(
            f"nobody is told of alerts yet. Give `notify` under [alerts] in {context.site.config_file}."
        )
    title, body = f"{sender(config)}: test", "This is a test. Alerts will reach you here."
    problems: list[str] = []
    for at in range(0, len(notifiers), MOST_IN_A_LIST):  # each takes a process
        problems += await asyncio.gather(
            *(it.send(title, body) for it in notifiers[at : at + MOST_IN_A_LIST])
        )
    return {notifier.name: problem for notifier, problem in zip(notifiers, problems, strict=True)}
