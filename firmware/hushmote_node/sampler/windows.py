"""Works out, from the core's state, which of the coming samples cannot wait for the CPU's next wake.

A window that is too narrow costs a wake, and never accuracy.
"""

from ..core.frame import NO_READING
from ..core.predictor import NEVER
from ..core.settings import MAX_COUNTS
from .layout import ROW_WORDS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ..core.channel import Channel

    # The lowest and highest counts that can wait, and the first sample that this does not hold for.
    # With `low` above `high`, any reading is news.
    Window = tuple[int, int, int]

UNBOUNDED = MAX_COUNTS + 1  # as an edge, it also lets pass a reading that is out of the sensor's range


def window(channel: "Channel", number: int, answered: bool) -> "Window":
    """From this sample on. While frames go unanswered, only a threshold gets a frame at once."""
    if not answered:
        low, high, until = -UNBOUNDED, UNBOUNDED, NEVER
    elif channel.status >= NO_READING:
        return 1, 0, NEVER
    elif channel.degraded:
        low, high, until = -MAX_COUNTS, MAX_COUNTS, NEVER
    else:
        low, high, until = channel.band(number)
    if channel.settings.limits:
        limited: Any = channel
        low, high = limited.narrow(low, high)
    return low, high, until


def patience(channel: "Channel", answered: bool) -> tuple[int, int]:
    """How many failed reads in a row are news: from now, and after a good one. 0 stands for never."""
    if not answered or channel.status >= NO_READING:
        return 0, 0
    return max(channel.patience - channel.missing, 1), channel.patience


def last_held(channel: "Channel", first: int, last: int, answered: bool) -> int:
    """The last sample, up to `last`, before which the channel's present value is no news."""
    while channel.value is not None and not channel.missing and first < last:
        low, high, until = window(channel, first, answered)
        if not low <= channel.value <= high:
            return first
        first = until
    return last


def tables(
    channels: "list[Channel]", first: int, last: int, answered: bool, words: int
) -> "tuple[list[list[Window]], int]":
    """Each channel's windows, and the last sample that they cover.

    That is `last`, or as near to it as the windows and the samples fit in `words` of memory.
    """
    rows = [[window(channel, first, answered)] for channel in channels]
    words -= ROW_WORDS * len(channels)
    while True:
        end, at = min((table[-1][2], at) for at, table in enumerate(rows))
        if end > last or (end + 1 - first) * len(channels) > words - ROW_WORDS:
            return rows, min(last, end - 1, first + words // len(channels) - 1)
        rows[at].append(window(channels[at], end, answered))
        words -= ROW_WORDS
