"""Writes the title and the body of a message to a person."""

import socket
from collections.abc import Mapping
from datetime import tzinfo
from ipaddress import ip_address

from hushmote.alerts.dispatcher import Delivery
from hushmote.alerts.notifier import sender
from hushmote.alerts.wording import local_time, reading_in_words, zone_of
from hushmote.config.settings import SiteConfig
from hushmote.config.thresholds import Severity
from hushmote.state.present import State
from hushmote.store.alerts import BATTERY, ESCALATED, RESUMED, THRESHOLD, Alert

_MOST_LINES = 15


def title(delivery: Delivery, config: SiteConfig) -> str:
    notice = delivery.notice
    first, *others = notice.news or notice.waiting
    labels = {
        "Reminder": not notice.news,
        "Not acknowledged": notice.news and first.id in delivery.escalated,
        "Over": notice.news and first.ended_ms is not None,
        "CRITICAL": first.severity == Severity.CRITICAL and first.is_open,
    }
    parts = [sender(config), *(label for label, applies in labels.items() if applies), first.message]
    return ": ".join(parts) + (f", and {len(others)} more" if others else "")


def body(delivery: Delivery, config: SiteConfig, rooms: Mapping[str, str], state: State) -> str:
    alerts, zone = [*delivery.notice.news, *delivery.notice.waiting], zone_of(config)
    lines = [_line(alert, rooms.get(alert.node, ""), state, zone) for alert in alerts[:_MOST_LINES]]
    if len(alerts) > _MOST_LINES:
        lines.append(f"and {len(alerts) - _MOST_LINES} more")
    link = dashboard_url(config)
    if any(alert.acknowledged_ms is None and alert.severity != Severity.INFO for alert in alerts):
        how = "on the dashboard:" if link else "with `hushmote alerts --acknowledge`."
        lines.append(f"This repeats until it is acknowledged {how}")
    return "\n".join(lines + [link] * bool(link))


def dashboard_url(config: SiteConfig) -> str:
    """It holds no token, since a message passes through other people's servers."""
    if config.alerts.dashboard_url or not config.http:
        return config.alerts.dashboard_url
    address = min(map(ip_address, config.http.listen), key=lambda each: each.is_loopback)
    if address.is_unspecified:
        host = f"{socket.gethostname().lower().partition('.')[0]}.local"
    else:
        host = f"[{address}]" if address.version == 6 else str(address)
    return f"{config.http.scheme}://{host}:{config.http.port}/"


def _line(alert: Alert, room: str, state: State, zone: tzinfo) -> str:
    began = local_time(alert.began_ms, zone)
    when = (
        f"since {began}" if alert.ended_ms is None else f"from {began} to {local_time(alert.ended_ms, zone)}"
    )
    sentences = [
        ("" if alert.ended_ms is None else "Over: ") + alert.message,
        _readings(alert, state),
        f"In {room}, {when}" if room else when[0].upper() + when[1:],
        f"It has happened {alert.times} times" if alert.times > 1 else "",
        *(
            f"It {'' if it.kind == RESUMED else 'was '}{it}"
            for it in alert.responses[-1:]
            if it.kind != ESCALATED
        ),
    ]
    return f"[{alert.id}] " + " ".join(each.removesuffix(".") + "." for each in sentences if each)


def _readings(alert: Alert, state: State) -> str:
    """When it was raised, and now. A flag has neither, since the message says how it stands."""
    live, now = state.value(alert.node, alert.channel), ""
    if alert.kind in (THRESHOLD, BATTERY) and live and live.is_current and (live.unit or alert.reading):
        now = (
            reading_in_words(live.value, live.unit, live.bound or 0)
            if isinstance(live.value, int | float)
            else ""
        )
    if alert.reading and alert.reading != now:
        return f"It read {alert.reading}" + (now and f", and now reads {now}")
    return now and f"It reads {now}"
