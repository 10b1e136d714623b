"""The [local] table of site.toml: the time zone that the site's people live by."""

from datetime import tzinfo
from zoneinfo import ZoneInfo, available_timezones

from tzlocal import get_localzone

from hushmote.config.table import Table
from hushmote.errors import UserError

_EXAMPLE = 'like time_zone = "Europe/Rome"'


def machine_time_zone() -> tzinfo:
    try:
        return get_localzone()
    except (KeyError, ValueError, OSError):
        raise UserError(
            f"this machine's time zone has no name. Give one under [local] in site.toml, {_EXAMPLE}."
        ) from None


def read(root: Table) -> tzinfo | None:
    table = root.table("local")
    table.allow("time_zone")
    if "time_zone" not in table:
        return None
    name = table.text("time_zone")
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        ending = "/" + name.strip().lower().replace(" ", "_")
        close = [each for each in available_timezones() if f"/{each.lower()}".endswith(ending)]
        hint = f"Did you mean `{min(close, key=len)}`?" if close else f"Name a place, {_EXAMPLE}."
        table.fail("time_zone", f'"{name}" is not a time zone. {hint}')
