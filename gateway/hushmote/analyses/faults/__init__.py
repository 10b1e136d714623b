"""Marks the samples of broken sensors, and raises an event for each episode."""

from hushmote.analyses.base import Analysis


def create() -> Analysis:
    from hushmote.analyses.faults.analysis import Faults  # only if the site has it turned on

    return Faults()
