"""What each board draws, and how its radio and clock behave. docs/guide/battery.md gives the sources."""

from dataclasses import dataclass, replace

from hushmote.config.charge import BOARD_UA, CHIPS, LIGHT_WAKE_MS, RADIOS, WAKE_MC
from hushmote_tools.flashing.cluster import ESPNOW_PACE
from hushmote_tools.simulator.equipment import Equipment

STATES = ("waking", "sensing", "listening", "sending", "sleeping")
WAKING, SENSING, LISTENING, SENDING, SLEEPING = range(5)

GATEWAY_MS = 20  # from a bridge's hearing a frame to its sending the receipt


@dataclass(frozen=True)
class Profile:
    name: str
    battery_mah: float
    sleep_ua: float  # the lowest that the chip has
    light_sleep_ua: float
    around_ua: float  # the regulator and the idle sensors
    cpu_ma: float
    listen_ma: float  # with the CPU, like the next
    send_ma: float
    deep_wake_mc: float | None  # None if the board keeps its memory in its only sleep
    sense_ms: int
    sense_mc: float

    espnow: bool
    packet_size: int
    framing_bytes: int
    radio_start_ms: float
    tries: int  # that the chip makes of a packet to one neighbour
    pace: dict[str, int]  # what the firmware is told of this radio and clock
    drift: float  # a clock's rate is drawn from within this of true
    wander: float  # and moves by up to this each hour

    # Assumed times for which Hushmote keeps the CPU busy.
    sample_ms: float = 10
    frame_ms: float = 30

    def air_ms(self, size: int) -> float:
        return (size + self.framing_bytes) * self.pace["byte_us"] / 1000


def _espressif(kind: str, name: str, listen_ma: float, send_ma: float) -> Profile:
    """The radio's start and its tries are set so that a full packet costs the charge that was measured."""
    packet_mc = (250 + 70) * 8e-6 * send_ma
    return Profile(
        name,
        battery_mah=2500,
        sleep_ua=CHIPS[kind].deep_ua,
        light_sleep_ua=CHIPS[kind].light_ua,
        around_ua=BOARD_UA,
        cpu_ma=CHIPS[kind].cpu_ma,
        listen_ma=listen_ma,
        send_ma=send_ma,
        deep_wake_mc=WAKE_MC,
        sense_ms=0,
        sense_mc=0,
        espnow=True,
        packet_size=250,
        framing_bytes=70,
        radio_start_ms=(RADIOS["espnow"].frame_mc - packet_mc) / listen_ma * 1000,
        tries=12,
        pace=ESPNOW_PACE,
        drift=0.02,
        wander=300e-6,
        sample_ms=LIGHT_WAKE_MS,
    )


PROFILES = {
    "esp32c3": _espressif("esp32c3", "ESP32-C3", 84, 335),
    "esp32": _espressif("esp32", "ESP32", 100, 240),
    "esp32c6": _espressif("esp32c6", "ESP32-C6", 84, 335),  # its radio is taken as the C3's
    "esp32s3": _espressif("esp32s3", "ESP32-S3", 88, 340),
    "mica2dot": Profile(
        "Mica2Dot",
        battery_mah=560,
        sleep_ua=11,
        light_sleep_ua=11,
        around_ua=0,
        cpu_ma=6,
        listen_ma=6 + 7,
        send_ma=6 + 10,
        deep_wake_mc=None,
        sense_ms=265,
        sense_mc=0.15,
        espnow=False,
        packet_size=66,
        framing_bytes=13,
        radio_start_ms=2.5,
        tries=1,
        pace={"start_ms": 4, "reply_ms": 3, "jitter_ms": 3, "byte_us": 417, "drift_ppm": 50, "wander_ppm": 5},
        drift=40e-6,
        wander=2e-6,
    ),
}


def with_sensors(profile: Profile, equipment: Equipment) -> Profile:
    return replace(
        profile,
        around_ua=profile.around_ua + equipment.charge.idle_ua,
        sense_ms=max(profile.sense_ms, equipment.measuring_ms),
        sense_mc=profile.sense_mc + equipment.charge.sample_uc / 1000,
    )
