"""An adaptive Kalman filter for one channel's level and trend, in integers.

The gain is constant within a batch of samples, so a sample costs two multiplications. Between
batches it follows the noise that the innovations show; docs/internals/models.md has the derivation.
Fractions of a count are in 256ths, and relative to the latest sample so that they stay small.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# In beats. A beat is one sample, or as many as make 30 s, so that fast sampling shortens no memory.
_NOISE_WINDOW = 32
_MEAN_WINDOW = 128
_LONG_GAP = 8


class Kalman:
    """The filter of a channel with this live bound and sampling period.

    `state` holds, in order: the last four samples, oldest first; the residual (sample less level);
    the trend, in 2**-18 counts a sample; the mean size of the innovations, and of the detrended
    changes; the doubt (1 less the gain); the pull (slow mean less sample); and how many samples
    have just been missed.
    """

    def __init__(self, bound: int, period_s: int) -> None:
        self.bound = bound
        self.period_s = period_s
        self.beat = max(1, 30 // period_s)
        self.state = [0] * 10 + [_LONG_GAP * self.beat]

    def absorb(self, samples: "list[Any]") -> None:
        """Take in consecutive samples, of which None is a missing one."""
        if None not in samples:
            self._track(samples)
            return
        # A short gap is closed up. After a long one the filter starts afresh.
        present: list[int] = []
        missed, long_gap = self.state[10], _LONG_GAP * self.beat
        for sample in samples:
            if sample is None:
                missed += 1
                continue
            if missed >= long_gap:
                self._track(present)
                present, self.state[10] = [], long_gap
            present.append(sample)
            missed = 0
        self._track(present)
        self.state[10] = min(missed, long_gap)

    def _track(self, samples: list[int]) -> None:
        if not samples:
            return
        state, beat, count = self.state, self.beat, len(samples)
        if state[10] >= _LONG_GAP * beat:
            state = samples[:1] * 4 + [0, 0, 0, 0, 128, 0, 0]
        last, residual, trend, spread, roughness, doubt, pull, _ = state[3:]
        trend_gain = max(1, (256 - doubt) // (4 * beat))
        jump = (self.bound + 1) << 9
        innovations = changes = 0
        size_of = abs  # MicroPython finds a local far sooner than a built-in.

        for sample in samples:
            change = ((sample - last) << 8) - (trend >> 10)
            last = sample
            innovation = change + residual
            size = size_of(innovation)
            if size > jump:
                # A lamp was switched or a door opened: this is neither trend nor noise.
                residual = trend = 0
                continue
            innovations += size
            changes += size_of(change)
            residual = innovation * doubt >> 8
            trend += innovation * trend_gain

        window = count + _NOISE_WINDOW * beat
        spread += (innovations - count * spread) // window
        roughness += (changes - count * roughness) // window
        if spread:
            # With C the innovations' variance and D = Q + 2R the changes', a filter of doubt k has
            # R = (D - (1 - k*k) C) / 2k. The Kalman gain for that Q and R leaves a doubt of R / C.
            ratio = min(512, (roughness << 8) // spread)
            best = (ratio * ratio - 65536 + doubt * doubt) // (2 * doubt)
            doubt = max(48, min(240, doubt + (best - doubt) * count // window))
        pull += (state[3] - last) << 8
        pull += (((sum(samples) - count * last) << 8) - count * pull) // (count + _MEAN_WINDOW * beat)
        self.state = (state[:4] + samples)[-4:] + [residual, trend, spread, roughness, doubt, pull, 0]
