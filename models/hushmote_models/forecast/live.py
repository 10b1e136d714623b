"""What the gateway knows of a node's channel after its stored history ends.

History comes with a frame, so it may be an hour behind. Since then the node has kept within its live
bound of the model in that frame. That model is aimed to last, so its value is not the likeliest reading.
"""

from typing import NamedTuple, Self

import numpy as np

from hushmote_models.forecast.past import Floats, Indices

_TREND_BELIEVED = 0.6
_SAME_MOMENT = 0.5  # bins


class Live(NamedTuple):
    """Each is [channels, steps], and NaN for a channel that has no live model. Ages are in bins."""

    stored: Floats  # the newest stored sample
    stored_age: Floats
    frame_age: Floats  # of the frame that brought the model
    start: Floats  # the model's value at that frame
    value: Floats  # now
    ahead: Floats  # in an hour
    bound: Floats

    @classmethod
    def none(cls, channels: int, steps: int) -> Self:
        return cls(*np.full((len(cls._fields), channels, steps), np.nan, np.float32))

    def at(self, columns: Indices) -> Self:
        return type(self)(*(each[:, columns] for each in self))

    def estimate(self) -> Floats:
        """A first guess at the reading now, which the network corrects."""
        reaches_frame = self.stored_age - self.frame_age < _SAME_MOMENT
        at_frame = np.where(reaches_frame, self.stored, (self.stored + 2 * self.start) / 3)
        guess = at_frame + _TREND_BELIEVED * (self.value - self.start)
        estimate: Floats = guess.clip(self.value - self.bound, self.value + self.bound)
        return estimate

    def bridged(self, bins: Floats, ago: Indices) -> Floats:
        """Replaces those of [channels, steps, ago] that history has not reached by a line to the estimate."""
        age, estimate = self.stored_age[..., None], self.estimate()[..., None]
        share = np.minimum((ago + 0.5) / np.maximum(age, 0.01), 1).astype(np.float32)
        return np.where(ago < age, estimate + (self.stored[..., None] - estimate) * share, bins)
