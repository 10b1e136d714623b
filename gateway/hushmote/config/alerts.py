"""The [alerts] table of site.toml. Its URLs are secrets, so no message repeats one."""

import re
from dataclasses import dataclass, field

from hushmote.config.table import Table

MOST_NOTIFIERS = 10


@dataclass(frozen=True)
class AlertsConfig:
    notify: tuple[str, ...] = field(default=(), repr=False)  # Apprise's URLs
    repeat_s: int = 3600
    ping: str = field(default="", repr=False)
    ping_s: int = 300


def read(root: Table) -> AlertsConfig:
    table = root.table("alerts")
    table.allow("notify", "repeat_s", "ping", "ping_s")
    notify = tuple(dict.fromkeys(url.strip() for url in table.texts("notify")))
    if len(notify) > MOST_NOTIFIERS:
        table.fail("notify", f"has more than the limit of {MOST_NOTIFIERS} URLs")
    for number, url in enumerate(notify, 1):
        if not re.fullmatch(r"[A-Za-z0-9]{2,32}://.*", url):
            table.fail(
                "notify", f'entry {number} must be an Apprise URL, like "ntfys://ntfy.example.org/topic"'
            )
    ping = table.text("ping", "").strip()
    if ping and not re.fullmatch(r"(?i)https?://[^\s/]\S*", ping):
        table.fail("ping", "must be a URL that starts with https:// or http://")
    repeat_s = table.whole("repeat_s", 60, 30 * 86_400, AlertsConfig.repeat_s)
    return AlertsConfig(notify, repeat_s, ping, table.whole("ping_s", 1, 86_400, AlertsConfig.ping_s))
