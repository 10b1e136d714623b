"""The ESP32's ESP-NOW transceiver: a packet to any neighbour or to all, and packets from anyone.

Nodes, cluster heads and bridges all use it.
"""

import espnow
import network

from .espnow_peers import PeerTable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

EVERYONE = b"\xff" * 6


class Transceiver:
    def __init__(self) -> None:
        self.station: Any = network.WLAN(network.STA_IF)
        self._espnow: Any = espnow.ESPNow()
        self._peers = PeerTable()

    def on(self, tx_power_dbm: float | None, buffer_bytes: int) -> None:
        """Packets that overflow the buffer are lost, though acknowledged."""
        self.off()  # a soft reset leaves Wi-Fi as it was
        self.station.active(True)
        if tx_power_dbm:
            self.station.config(txpower=tx_power_dbm)
        self._espnow.config(rxbuf=buffer_bytes)
        self._espnow.active(True)

    def off(self) -> None:
        """Needed before any sleep. The chip forgets its peers, and a sleep loses its channel."""
        self._espnow.active(False)
        self.station.active(False)
        self._peers = PeerTable()

    def channel(self) -> int:
        return int(self.station.config("channel"))

    def tune(self, channel: int) -> None:
        if channel != self.channel():
            self.station.config(channel=channel)

    def send(self, mac: bytes, packet: bytes, wait: bool = True) -> bool:
        """Whether a chip with that address acknowledged it, which is no proof that a program read it.

        Without `wait`, or to EVERYONE, it says only that the packet left.
        """
        leaving, new = self._peers.use(mac)
        try:
            if leaving:
                self._espnow.del_peer(leaving)
            if new:
                self._espnow.add_peer(mac)  # on channel 0, which follows `tune`
                new = False
            return bool(self._espnow.send(mac, packet, wait))
        except OSError:  # the air is too busy, or the chip's queue is full
            if new:
                self._peers.forget(mac)
            return False

    def hear(self, timeout_ms: int) -> tuple[bytes, bytes, int] | None:
        """The sender, the packet and its signal in dBm."""
        try:
            mac, packet = self._espnow.recv(max(timeout_ms, 0))  # a negative time would be for ever
        except ValueError:  # MicroPython has lost its place in the buffer, as after anyone's long packet
            self._espnow.active(False)
            self._espnow.active(True)
            self._peers = PeerTable()
            return None
        return (mac, packet, self._espnow.peers_table[mac][0]) if mac else None

    def senders(self) -> int:
        """MicroPython keeps an entry for each sender that it has ever heard, until a reset."""
        return len(self._espnow.peers_table)
