"""Forecasts the next hour of each analogue channel, and warns of thresholds ahead."""

from hushmote.analyses.base import Analysis


def create() -> Analysis:
    from hushmote.analyses.forecasts.analysis import Forecasts  # only if the site has it turned on

    return Forecasts()
