"""Acknowledges alerts, and tries the notifiers."""

import asyncio
import time

from hushmote.actions.context import Context
from hushmote.alerts.notifier import notifiers_of, sender
from hushmote.errors import UserError
from hushmote.store.alerts import Alerts


async def acknowledge(context: Context, ids: list[int] | None = None) -> list[int]:
    """Stops the repeats of these alerts, or of all. Gives those that were not acknowledged before."""
    alerts = context.pipeline.store.table(Alerts)
    for number in ids or ():
        if not 0 < number < 1 << 62 or not alerts.get(number):
            raise UserError(f"there is no alert {number}. `hushmote alerts` lists them.")
    waiting = {alert.id for alert in alerts.open() if alert.acknowledged_ms is None}
    chosen = sorted(waiting if ids is None else waiting.intersection(ids))
    alerts.acknowledge(chosen, time.time_ns() // 1_000_000)
    return chosen


async def test_alert(context: Context) -> dict[str, str]:
    """Sends a test as a real alert is sent. Gives what went wrong with each notifier, or nothing."""
    config = context.reload()
    if not (notifiers := notifiers_of(config)):
        raise UserError(
            f"nobody is told of alerts yet. Give `notify` under [alerts] in {context.site.config_file}."
        )
    title, body = f"{sender(config)}: test", "This is a test. Alerts will reach you here."
    problems = await asyncio.gather(*(notifier.send(title, body) for notifier in notifiers))
    return {notifier.name: problem for notifier, problem in zip(notifiers, problems, strict=True)}
