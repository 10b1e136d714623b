"""Runs on the board while its I²C bus is scanned. It is MicroPython, sent to the REPL as it stands."""

import time

import machine  # type: ignore[import-not-found]


def i2c_addresses(sda: int, scl: int) -> list[int] | None:
    """None unless something outside pulls both lines up. Other pins are never driven."""
    pins = [machine.Pin(number, machine.Pin.IN, machine.Pin.PULL_DOWN) for number in (sda, scl)]
    time.sleep(0.005)
    pulled_up = all(pin.value() for pin in pins)
    for pin in pins:
        pin.init(machine.Pin.IN, None)
    return list(_i2c(sda, scl).scan()) if pulled_up else None


def i2c_ask(
    sda: int, scl: int, address: int, commands: list[list[int]], wait_ms: int, count: int
) -> bytes | None:
    bus = _i2c(sda, scl)
    try:
        for command in commands:
            bus.writeto(address, bytes(command))
            time.sleep(wait_ms / 1000)
        return bytes(bus.readfrom(address, count))
    except OSError:
        return None


def _i2c(sda: int, scl: int) -> "machine.SoftI2C":
    return machine.SoftI2C(machine.Pin(scl), machine.Pin(sda), freq=100_000)
