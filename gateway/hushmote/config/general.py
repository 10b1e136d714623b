"""The small tables of site.toml that apply to the whole site: [local], [retention] and [models]."""

from dataclasses import dataclass
from datetime import tzinfo
from zoneinfo import ZoneInfo, available_timezones

from tzlocal import get_localzone

from hushmote.config.table import Table
from hushmote.errors import UserError

_EXAMPLE = 'like time_zone = "Europe/Rome"'

_FEWEST_DAYS = 7

SWITCHES = ("faults", "forecasts", "routines", "stand_ins")  # each is named after its analysis


def machine_time_zone() -> tzinfo:
    try:
        return get_localzone()
    except (KeyError, ValueError, OSError):
        raise UserError(
            f"this machine's time zone has no name. Give one under [local] in site.toml, {_EXAMPLE}."
        ) from None


def read_time_zone(root: Table) -> tzinfo | None:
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


def read_history_days(root: Table) -> int:
    """Without [retention], nothing is ever deleted."""
    table = root.table("retention")
    table.allow("history_days")
    return table.whole("history_days", _FEWEST_DAYS, 36_500)


@dataclass(frozen=True)
class ModelsConfig:
    off: frozenset[str] = frozenset()  # of SWITCHES
    independent: frozenset[str] = frozenset()  # NODE or NODE/CHANNEL

    def is_independent(self, node: str, channel: str) -> bool:
        """Has the owner said that its neighbours tell nothing about it, as for a freezer?"""
        return node in self.independent or f"{node}/{channel}" in self.independent


def read_models(root: Table) -> ModelsConfig:
    table = root.table("models")
    table.allow(*SWITCHES, "independent")
    off = frozenset(name for name in SWITCHES if not table.flag(name, True))
    return ModelsConfig(off, frozenset(table.texts("independent")))
