"""The stretches of a series that count as faulty, once the owner has had the last word."""

from collections.abc import Sequence

from hushmote.series.samples import GOOD
from hushmote.store.marks import Mark


def faults_among(marks: Sequence[Mark]) -> list[Mark]:
    """In order of time. Each mark overrules those before it in the list, as in the reader."""
    standing: list[Mark] = []
    reach_ms = None
    for mark in marks:
        if reach_ms is not None and mark.start_ms < reach_ms:  # most follow all that came before
            before = [
                old._replace(end_ms=min(old.end_ms, mark.start_ms))
                for old in standing
                if old.start_ms < mark.start_ms
            ]
            after = [
                old._replace(start_ms=max(old.start_ms, mark.end_ms))
                for old in standing
                if old.end_ms > mark.end_ms
            ]
            standing = [*before, mark, *after]
        else:
            standing.append(mark)
        reach_ms = standing[-1].end_ms
    return [mark for mark in standing if mark.quality != GOOD]
