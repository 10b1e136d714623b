"""What an ESP32 draws. docs/simulator.md has the sources."""

from typing import NamedTuple


class Sleep(NamedTuple):
    light_ua: int
    deep_ua: int


SLEEP = {"esp32": Sleep(800, 10), "esp32c3": Sleep(130, 5), "esp32s3": Sleep(240, 8)}

# As glenn20 measured them (upy-esp32-experiments).
WAKE_MC, FROZEN_WAKE_MC = 26.5, 3.3  # from deep sleep
REPORT_MC = {"espnow": 4.4, "wifi": 105.0}
