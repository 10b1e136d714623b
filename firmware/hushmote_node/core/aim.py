"""Chooses the live model that is likely to keep a channel silent for longest.

That is not the best forecast: it may pay to start off-centre, to distrust a rough trend, or to head
back to the mean. A network of 12 units weighs these up; docs/internals/models.md says how it was fitted.
"""

from struct import unpack_from

from .predictor import hold, step_size

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .kalman import Kalman
    from .predictor import Model

# One byte as a zigzag varint. It also limits how far a dead node's value can wander.
MAX_REACH = 63

# A unit a line, in signed bytes: 7 weights of direction, 6 of character, then its votes on the
# offset, slope and pace.
_UNITS = (
    b"\x11\x06\x0e\x07\x06\x7d\x20\xc6\x09\xf6\x02\x06\x1c\x07\x53\x38"
    b"\x0a\xf2\xf6\xf8\x2f\x03\xfd\xd7\x32\x0b\x1b\xa4\x82\x20\xfc\xde"
    b"\xf7\x19\xfe\x07\x11\x6a\x02\xdc\xf1\xee\xfe\x0b\xc8\x04\x2d\xc3"
    b"\x06\x06\xf9\xfd\x1d\xf6\x03\x0b\xee\x08\x27\x81\x05\xe6\x05\xeb"
    b"\x16\xfe\x06\xfd\x1d\x03\x11\xc8\xec\x64\xac\xf9\x4c\xf6\xf8\xa8"
    b"\xeb\xca\x20\x34\xd4\xf3\xff\x92\xca\x0d\xd6\xdf\xe9\xd3\xdd\x03"
    b"\xfd\x00\x0a\x08\x02\x82\x08\xfe\x02\xe5\x08\xfa\x10\x0f\xdb\x6d"
    b"\x0c\xe5\xff\x08\x03\xf7\xf0\xfe\x09\x2e\xb5\xf6\x1b\xf1\x13\x10"
    b"\x00\x47\x1f\x01\x3d\xb8\x01\x8e\xf3\x08\xbc\x00\xa4\x07\x69\x34"
    b"\x03\x3b\x18\x2d\x53\x0b\x0e\x9d\xd9\xef\x08\x00\xb7\x15\x4e\x2f"
    b"\x00\xf7\xfa\x05\x87\x0b\xf1\xd8\xeb\x1e\xfe\xf8\xd7\x17\x01\xf8"
    b"\x0d\x26\x1a\x1a\x29\xf0\x0f\xaa\x46\xe3\xcc\xf8\xde\x11\xd6\x99"
)


def choose(filters: "list[Kalman]", samples: list[int], missed: list[int]) -> "list[Model]":
    """A model for each channel that starts within its bound of its sample, which is already absorbed.

    `missed` is 1 or -1 for a channel that left its band upward or downward, and otherwise 0.
    """
    return [_aim(*channel) for channel in zip(filters, samples, missed)]


def _aim(kalman: "Kalman", sample: int, missed: int) -> "Model":
    bound = kalman.bound
    # Darkness, or a pump at rest, should read as exactly 0.
    if not (bound and sample):
        return hold(sample, bound)
    # Nearly half of the channels that ride along are so calm that the network would gain nothing.
    trend, spread, _, _, pull = kalman.state[5:10]
    if not missed and spread + abs(trend >> 6) * kalman.beat + abs(pull >> 3) < bound << 6:
        return hold(sample, bound)
    offset, slope, octaves = _vote(kalman, missed)
    step = step_size(bound)

    slack = bound - step // 2
    offset = (max(-240, min(240, offset)) * bound + 128) >> 8
    start = sample + max(-slack, min(slack, offset))
    level = hold(max(0, start) if sample > 0 else start, bound)[0]

    octaves = max(0, min(127, octaves))
    pace = (16 + (octaves & 15)) << (octaves >> 4) >> 4
    reach = ((slope * pace * bound >> 10) + step) // (2 * step)
    pace *= kalman.beat
    room = min(MAX_REACH, level) if reach < 0 < sample else MAX_REACH
    if not (reach and room):
        return level, 0, 0
    if abs(reach) > room:
        # Stop sooner, but set out at the same slope.
        return level, room if reach > 0 else -room, max(1, pace * room // abs(reach))
    return level, reach, pace


def inputs(kalman: "Kalman", missed: int) -> tuple[int, ...]:
    """What the network sees, in 256ths: 7 inputs of direction, then 5 of character."""
    bound = kalman.bound
    oldest, older, old, last, residual, trend, spread, roughness, doubt, pull, _ = kalman.state
    change1, change2, change3 = last - old, old - older, older - oldest

    # Every input is measured in bounds and squashed, so a wild sample cannot swamp the rest.
    trend = (trend >> 7) * kalman.beat
    a, b, c, d, e, f = [
        384 * (size := scaled // bound) // (abs(size) + 384)
        for scaled in (change1 << 9, change2 << 9, change3 << 9, residual << 2, trend, pull >> 1)
    ]
    bend = ((abs(change1 - change2) + abs(change2 - change3)) << 8) // bound
    bend = 512 * bend // (bend + 32) - 256
    # Below 0 the innovations repeat, as on a smooth curve; near 0 is a random walk, and above it noise.
    jitter = max(-256, min(256, ((roughness << 8) // spread - 256) * 4)) if spread else 0
    spread //= bound
    spread = 512 * spread // (spread + 16) - 256
    period = 512 * kalman.period_s // (kalman.period_s + 60) - 170
    return missed << 7, a, b, c, d, e, f, bend, spread, 2 * doubt - 256, period, jitter


def _vote(kalman: "Kalman", missed: int) -> tuple[int, int, int]:
    """The offset in 256ths of a bound, slope in 2048ths of a bound a beat, and log2(pace) in 16ths."""
    missed, a, b, c, d, e, f, bend, spread, doubt, period, jitter = inputs(kalman, missed)
    offset = slope = octaves = 0
    for start in range(0, len(_UNITS), 16):
        wm, wa, wb, wc, wd, we, wf, bias, w1, w2, w3, w4, w5, v_offset, v_slope, v_pace = unpack_from(
            "16b", _UNITS, start
        )
        direction = wm * missed + wa * a + wb * b + wc * c + wd * d + we * e + wf * f
        character = 256 * bias + w1 * bend + w2 * spread + w3 * doubt + w4 * period + w5 * jitter
        # A rectifier and its mirror image, so that a fall is treated just as a rise is.
        up, down = character + direction, character - direction
        if up < 0:
            up = 0
        if down < 0:
            down = 0
        offset += v_offset * (up - down)
        slope += v_slope * (up - down)
        octaves += v_pace * (up + down)
    return offset >> 12, slope >> 12, (octaves >> 15) + 56
