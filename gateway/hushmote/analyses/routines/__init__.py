"""Learns when events happen and which follow which, and says so as they happen."""

from hushmote.analyses.base import Analysis


def create() -> Analysis:
    from hushmote.analyses.routines.analysis import Routines  # only if the site has it turned on

    return Routines()
