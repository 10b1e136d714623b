"""The [retention] table of site.toml. Without it, nothing is ever deleted."""

from hushmote.config.table import Table

_FEWEST_DAYS = 7


def read(root: Table) -> int:
    table = root.table("retention")
    table.allow("history_days")
    return table.whole("history_days", _FEWEST_DAYS, 36_500)
