"""Hushmote's Python API, which docs/reference/python.md describes. A name is loaded when it is first used."""

from typing import TYPE_CHECKING

from hushmote.errors import UserError

if TYPE_CHECKING:
    from hushmote.api import Forecast, History, OpenSite, find_faults, forecast, open_site, read_datasheet

__version__ = "0.1.0"
__all__ = [
    "Forecast",
    "History",
    "OpenSite",
    "UserError",
    "find_faults",
    "forecast",
    "open_site",
    "read_datasheet",
]


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module 'hushmote' has no attribute {name!r}")
    from hushmote import api  # with numpy, which many commands have no use for

    return getattr(api, name)
