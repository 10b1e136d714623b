"""What a user can tell the reader about a file."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class ReadOptions:
    """Whatever is left at its default is settled from the file, or asked for in an error."""

    time_columns: tuple[str, ...] = ()
    node_columns: tuple[str, ...] = ()
    channel_column: str | None = None
    value_column: str | None = None
    node: str | None = None
    channel: str | None = None
    keep: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    header: tuple[str, ...] = ()
    timezone: str | None = None
    time_format: str | None = None
    date_order: str | None = None  # "dmy", "mdy" or "ymd"
    repeated_hour: str | None = None  # "first" or "second"
    decimal: str | None = None  # "." or ","
    units: Mapping[str, str] = field(default_factory=dict)
    missing: tuple[str, ...] = ()
    encoding: str = "utf-8"
    sheet: str | None = None
