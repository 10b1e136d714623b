"""The Python API. The commands are its first user."""

from hushmote.api.results import Forecast, History
from hushmote.api.site import OpenSite, open_site
from hushmote.api.without_site import find_faults, forecast, read_datasheet

__all__ = ["Forecast", "History", "OpenSite", "find_faults", "forecast", "open_site", "read_datasheet"]
