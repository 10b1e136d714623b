"""What the owner has asked of a node, in the whole numbers that both ends work with."""

from .checksum import checked, with_checksum
from .flash import SETTINGS
from .wire import Cursor, Malformed, pack, sized

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .flash import Flash

ANALOGUE, COUNTER, STATE = 0, 1, 2

REVISIONS = 1 << 14
MAX_CHANNELS = 16
MAX_PERIOD_S = 3600
MAX_COUNTS = 0x3FFFFFFF  # the largest number that a board holds without allocating


class ChannelSettings:
    """A sample is a whole number of counts, the reading times 10 ** decimals. So are both bounds."""

    limits = b""  # its thresholds, which limits.py reads

    def __init__(
        self, kind: int, decimals: int = 0, live: int = 0, history: int = 0, rounded: int = 0
    ) -> None:
        self.kind = kind
        self.decimals = decimals
        self.live = live
        self.history = history
        self.rounded = (
            rounded  # 1 if readings have more decimals: each bound then keeps a count back for that
        )
        # The predictor moves in steps that grow with this bound. Totals and states are never rounded.
        self.model_bound = live if kind == ANALOGUE else 0


class Settings:
    def __init__(
        self,
        revision: int,
        period_s: int,
        heartbeat_s: int,
        frames_per_day: int,
        channels: list[ChannelSettings],
    ) -> None:
        self.revision = revision
        self.period_s = period_s
        self.heartbeat_s = heartbeat_s
        self.frames_per_day = frames_per_day  # 0: no budget
        self.channels = channels

    def encode(self) -> bytes:
        data = pack(self.revision, self.period_s, self.heartbeat_s, self.frames_per_day, len(self.channels))
        limits = b""
        for channel in self.channels:
            data += pack(
                channel.rounded << 6 | channel.kind << 4 | channel.decimals, channel.live, channel.history
            )
            limits += sized(channel.limits)
        return data + limits if any(limits) else data


def decode_settings(data: bytes) -> Settings:
    cursor = Cursor(data)
    number = cursor.number
    settings = Settings(number(), number(), number(), number(), [])
    count = number()
    if not (1 <= settings.period_s <= min(MAX_PERIOD_S, settings.heartbeat_s) and count <= MAX_CHANNELS):
        raise Malformed("settings out of range")
    for _ in range(count):
        head = number()
        settings.channels.append(ChannelSettings(head >> 4 & 3, head & 15, number(), number(), head >> 6))
    for channel in settings.channels:
        if cursor.more():
            channel.limits = cursor.sized()
    return settings


def settings_file(settings: bytes) -> bytes:
    """After a rollback, release 0.1.0 takes the zeros for empty limits, and so never reads the checksum."""
    return with_checksum(settings + bytes(len(decode_settings(settings).channels)))


def load_settings(flash: "Flash") -> bytes:
    """Writes the file again if a bit has flipped, or it is from release 0.1.0 and has no checksum."""
    data = flash.read(SETTINGS)
    sound = checked(data)
    settings = decode_settings(sound or data).encode()
    if not sound and settings != data:
        raise Malformed("the settings are damaged: flash the node again")
    if data != settings_file(settings):
        flash.write(SETTINGS, settings_file(settings))
    return settings
