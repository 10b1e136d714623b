"""Publishes an estimate for each sensor that is offline or faulty. It stores nothing."""

from hushmote.analyses.base import Analysis


def create() -> Analysis:
    from hushmote.analyses.estimates.analysis import StandIns  # only if the site has it turned on

    return StandIns()
