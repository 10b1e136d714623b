"""MicroPython's `espnow` and `network` for one ESP32, as its documentation and source describe them.

A medium stands for the air: `tuned(channel, listening)`, where channel 0 is off; `send(mac, packet,
dbm) -> acknowledged`; `take(timeout_ms) -> [(mac, packet, dbm)]`; `router(ssid, password) -> channel`.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

EVERYONE = b"\xff" * 6
PACKET_OVERHEAD = 13  # in the receive buffer


def refuse(name: str) -> None:
    raise OSError(-1, name)


class Chip:
    STA_IF = 0

    def __init__(self, medium: "Any") -> None:
        self.medium = medium
        self.station = Station(self)
        self.espnow = EspNow(self)

    def WLAN(self, interface: int) -> "Station":
        assert interface == self.STA_IF
        return self.station

    def ESPNow(self) -> "EspNow":
        return self.espnow

    def changed(self) -> None:
        station = self.station
        dozing = station.joined and station.settings["pm"] != station.PM_NONE
        channel = station.settings["channel"] if station.on and not dozing else 0
        self.medium.tuned(channel, self.espnow.on)


class Station:
    PM_NONE, PM_PERFORMANCE = 0, 1

    def __init__(self, chip: Chip) -> None:
        self._chip = chip
        self.on = self.joined = self.broken = False
        self.settings: dict[str, float] = {}

    def active(self, on: bool) -> None:
        if on and self.broken:
            raise RuntimeError("Wifi Unknown Error 0x0101")
        if on and not self.on:
            self.settings = {"channel": 1, "txpower": 20, "pm": self.PM_PERFORMANCE}
        self.on, self.joined = on, self.joined and on
        self._chip.changed()

    def config(self, name: str = "", **changes: float) -> float | None:
        if not self.on:
            raise OSError("Wifi Not Started")
        if name:
            return self.settings[name]
        if not set(changes) <= set(self.settings):
            raise ValueError("unknown config param")
        if "channel" in changes and (self.joined or not 1 <= changes["channel"] <= 11):
            raise OSError("Wifi Invalid Argument")
        if not 2 <= changes.get("txpower", 2) <= 21:
            raise OSError("Wifi Invalid Argument")
        self.settings.update(changes)
        self._chip.changed()
        return None

    def connect(self, ssid: str, password: str) -> None:
        if not self.on:
            raise OSError("Wifi Not Started")
        if channel := self._chip.medium.router(ssid, password):
            self.joined = True
            self.settings.update(channel=channel, pm=self.PM_PERFORMANCE)
            self._chip.changed()

    def isconnected(self) -> bool:
        return self.joined


class EspNow:
    def __init__(self, chip: Chip) -> None:
        self._chip = chip
        self.on = False
        self.peers: list[bytes] = []
        self.peers_table: dict[bytes, list[int]] = {}
        self._rxbuf = self._room = 526
        self._buffer: list[tuple[bytes, bytes, int]] = []

    def config(self, rxbuf: int) -> None:
        self._rxbuf = rxbuf

    def active(self, on: bool) -> None:
        if on != self.on:
            self._chip.medium.take(0)
            self.on, self.peers, self._buffer, self._room = on, [], [], self._rxbuf
            self._chip.changed()

    def add_peer(self, mac: bytes) -> None:
        self._check(mac)
        if mac in self.peers:
            refuse("ESP_ERR_ESPNOW_EXIST")
        if len(self.peers) == 20:
            refuse("ESP_ERR_ESPNOW_FULL")
        self.peers.append(mac)

    def del_peer(self, mac: bytes) -> None:
        self._check(mac)
        if mac not in self.peers:
            refuse("ESP_ERR_ESPNOW_NOT_FOUND")
        self.peers.remove(mac)

    def send(self, mac: bytes, packet: bytes, sync: bool = True) -> bool:
        self._check(mac)
        if mac not in self.peers:
            refuse("ESP_ERR_ESPNOW_NOT_FOUND")
        if not self._chip.station.on:
            refuse("ESP_ERR_ESPNOW_IF")
        if not 0 < len(packet) <= 250:
            refuse("ESP_ERR_ESPNOW_ARG")
        acknowledged = self._chip.medium.send(mac, packet, self._chip.station.settings["txpower"])
        return bool(acknowledged) or mac == EVERYONE or not sync

    def recv(self, timeout_ms: int) -> "Any":
        self._check(EVERYONE)
        assert timeout_ms >= 0, "it would wait for ever"
        for heard in self._chip.medium.take(0 if self._buffer else timeout_ms):
            if PACKET_OVERHEAD + len(heard[1]) < self._room:
                self._room -= PACKET_OVERHEAD + len(heard[1])
                self._buffer.append(heard)
        if not self._buffer:
            return None, None
        if len(self._buffer[0][1]) > 250:  # ESP-NOW v2 allows it, and MicroPython 1.25 notes a byte of length
            raise ValueError("ESPNow.recv(): buffer error")
        mac, packet, dbm = self._buffer.pop(0)
        self._room += PACKET_OVERHEAD + len(packet)
        self.peers_table[mac] = [dbm, 0]
        return [mac, packet]

    def _check(self, mac: bytes) -> None:
        if not self.on:
            refuse("ESP_ERR_ESPNOW_NOT_INIT")
        if len(mac) != 6:
            raise ValueError("invalid buffer length")
