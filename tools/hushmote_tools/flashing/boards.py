"""Checks a node's `board`: which pins can do what, and how it should sleep."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

from hushmote.config.charge import Hardware, Sleep, read_hardware
from hushmote.config.document import KeyPath
from hushmote.config.table import Table
from hushmote.config.wiring import BOARD_KEYS

OLDEST_MICROPYTHON = (1, 24)

_SHORTEST_DEEP_SLEEP_MS = 250

_FLASH, _USB, _REPL = "the flash memory", "USB", "the serial port that flashing uses"


@dataclass(frozen=True)
class Chip:
    name: str  # as esptool spells it
    image_offset: int
    pins: Collection[int]
    taken: Mapping[int, str]
    adc_pins: range  # of the first converter; Wi-Fi takes the second
    wake_pins: Collection[int]  # from deep sleep
    wake_pin_count: int  # that can wake it at once, whatever their levels
    boot_pins: Collection[int]  # whose level at a reset decides whether the firmware starts
    uarts: Mapping[int, tuple[int, int]]  # MicroPython's default tx and rx. UART 0 is the REPL's
    input_only: Collection[int] = ()


CHIPS = {
    "esp32": Chip(
        "esp32",
        image_offset=0x1000,
        pins=(*range(24), 25, 26, 27, *range(32, 40)),
        taken=dict.fromkeys(range(6, 12), _FLASH) | dict.fromkeys((1, 3), _REPL),
        adc_pins=range(32, 40),
        wake_pins=(4, 13, 14, 15, 25, 26, 27, *range(32, 40)),
        wake_pin_count=2,
        boot_pins=(0, 2, 12),
        uarts={1: (10, 9), 2: (17, 16)},
        input_only=range(34, 40),
    ),
    "esp32c3": Chip(
        "esp32c3",
        image_offset=0,
        pins=range(22),
        taken=dict.fromkeys(range(11, 18), _FLASH)
        | dict.fromkeys((18, 19), _USB)
        | dict.fromkeys((20, 21), _REPL),
        adc_pins=range(5),
        wake_pins=range(6),
        wake_pin_count=1,
        boot_pins=(9,),
        uarts={1: (10, 9)},
    ),
    "esp32c6": Chip(
        "esp32c6",
        image_offset=0,
        pins=range(31),
        taken=dict.fromkeys(range(24, 31), _FLASH)
        | dict.fromkeys((12, 13), _USB)
        | dict.fromkeys((16, 17), _REPL),
        adc_pins=range(7),
        wake_pins=range(8),
        wake_pin_count=1,
        boot_pins=(9,),
        uarts={1: (10, 9)},
    ),
    "esp32s3": Chip(
        "esp32s3",
        image_offset=0,
        pins=(*range(22), *range(26, 49)),
        taken=dict.fromkeys(range(26, 33), _FLASH)
        | dict.fromkeys((19, 20), _USB)
        | dict.fromkeys((43, 44), _REPL),
        adc_pins=range(1, 11),
        wake_pins=range(1, 19),
        wake_pin_count=3,
        boot_pins=(0,),
        uarts={1: (10, 9), 2: (17, 16)},
    ),
}
_PICO_W = Chip(
    "rp2040",
    image_offset=0,
    pins=range(30),
    taken=dict.fromkeys((23, 24, 25, 29), "the Pico W's Wi-Fi chip"),
    adc_pins=range(26, 29),
    wake_pins=(),
    wake_pin_count=0,
    boot_pins=(),
    uarts={0: (0, 1), 1: (4, 5)},
)

# The first is the default.
_SLEEPS = dict.fromkeys(CHIPS, ("auto", "sampler", "light", "deep", "none")) | {
    "pico_w": ("none",),
    "mica": ("light", "none"),
    "qemu": ("light", "deep", "none"),
    "host": ("none",),
}
KINDS = tuple(_SLEEPS)


@dataclass(frozen=True)
class BoardPlan:
    kind: str
    options: dict[str, Any]  # for wiring.json
    sleep: Sleep  # of a CPU that wakes for each sample at the node's period, if its pins allow
    limits: Chip | None = field(repr=False)
    hardware: Hardware | None = None  # for the battery model, which knows only the ESP32 family

    @property
    def chip(self) -> str | None:
        """As esptool names it, if it is one of Espressif's."""
        return CHIPS[self.kind].name if self.kind in CHIPS else None

    @property
    def has_short_watchdog(self) -> bool:
        """One that cannot be slowed for flashing, and so starts only some seconds after a reset."""
        return self.kind in ("mica", "pico_w")

    @property
    def image_offset(self) -> int | None:
        return self.limits.image_offset if self.limits else None

    def pin_problem(self, pin: int, need: str) -> str | None:
        """`need` is "input", "output", "adc" or "wake"."""
        chip = self.limits
        if chip is None:
            return None if self.kind == "mica" else f"the {self.kind} board has no pins"
        if pin not in chip.pins:
            return f"an {chip.name} has no GPIO {pin}"
        if pin in chip.taken:
            return f"GPIO {pin} of an {chip.name} belongs to {chip.taken[pin]}. Use another"
        if need == "output" and pin in chip.input_only:
            return f"GPIO {pin} of an {chip.name} is an input only. Use another"
        if need == "adc" and pin not in chip.adc_pins:
            first, last = chip.adc_pins[0], chip.adc_pins[-1]
            return f"with its radio on, an {chip.name} measures voltages only on GPIO {first} to {last}"
        if need == "wake" and pin in chip.boot_pins:
            return f"a switch on GPIO {pin} can keep an {chip.name} from booting or flashing. Use another"
        return None

    def wake_problem(self, pins: Collection[int]) -> str | None:
        """For all pins that need to wake. Under "auto" there is none: the node just sleeps lightly."""
        chip = self.limits
        if chip is None or self.options["sleep"] != "deep":
            return None
        if len(pins) > chip.wake_pin_count or not set(pins) <= set(chip.wake_pins):
            return (
                f"an {chip.name} wakes from deep sleep on at most {chip.wake_pin_count} of GPIO "
                f'{", ".join(map(str, chip.wake_pins))}. Rewire it, or set the board\'s sleep to "auto"'
            )
        return None


def check_board(node_table: Table, period_s: int) -> BoardPlan:
    kind, table = part(node_table, "board", KINDS)
    chip = CHIPS.get(kind)
    table.allow("kind", *(BOARD_KEYS if chip else ["sleep"]))
    sleep = table.choice("sleep", _SLEEPS[kind], _SLEEPS[kind][0])
    options: dict[str, Any] = {"kind": kind, "sleep": sleep}
    hardware = read_hardware(kind, table) if chip else None
    if sleep == "deep":
        options["deep_from_ms"] = _SHORTEST_DEEP_SLEEP_MS
    elif hardware and sleep in ("auto", "sampler"):
        # The node compares each sleep with this, so the choice follows a period changed over the air.
        options["deep_from_ms"] = hardware.deep_from_ms
        sleep = hardware.cheaper_sleep(period_s)
    return BoardPlan(kind, options, Sleep(sleep), _PICO_W if kind == "pico_w" else chip, hardware)


def part(
    node_table: Table, key: str, kinds: Collection[str], default: str | None = None
) -> tuple[str, Table]:
    """The kind and settings of `key = { kind = "x", ... }`, for which `key = "x"` is short."""
    if key not in node_table and not default:
        node_table.fail(None, f'`{key}` is missing. Add {key} = "KIND", with one of {", ".join(kinds)}')
    kind = ""
    layers: list[tuple[KeyPath, dict[str, Any]]] = []
    for path, values in node_table.layers:
        layer = Table(node_table.document, ((path, values),))
        if type(values.get(key)) is str:
            layer = Table(layer.document, ((path, {key: {"kind": layer.choice(key, kinds)}}),))
        its_kind = layer.table(key).text("kind", kind)
        if kind and its_kind != kind:  # the template's settings are for another kind
            break
        kind = its_kind
        layers += layer.layers
    table = Table(node_table.document, tuple(layers)).table(key)
    return table.choice("kind", kinds, default), table
