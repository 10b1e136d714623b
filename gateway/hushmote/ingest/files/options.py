"""The options for reading a recorded file."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from datetime import tzinfo
from typing import Any

from hushmote.ingest.files.problems import Fix

DECIMAL_MARKS = {"point": ".", "comma": ","}


def say_nothing(_: str) -> None:
    pass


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
    site_zone: tzinfo | None = None  # for local times, if neither the file nor `timezone` gives one
    # Is told what the reader assumed or left out, perhaps more than once.
    note: Callable[[str], None] = field(default=say_nothing, compare=False)

    def with_fix(self, fix: Fix) -> "ReadOptions":
        """These options, with some more as the command line gives them."""
        options = self
        for flag, text in fix:
            name = flag.removeprefix("--").replace("-", "_")
            name += "s" if name in ("unit", "time_column", "node_column") else ""
            value: Any = text
            if name == "units":
                value = {**options.units, text.rpartition("=")[0]: text.rpartition("=")[2]}
            elif name == "header":
                value = tuple(text.split(","))
            elif name == "decimal":
                value = DECIMAL_MARKS[text]
            elif isinstance(given := getattr(options, name), tuple):
                value = given if text in given else (*given, text)
            options = replace(options, **{name: value})
        return options
