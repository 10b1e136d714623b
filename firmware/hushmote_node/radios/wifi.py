"""Frames as UDP datagrams over Wi-Fi, which is on only from `connect` to `rest`."""

import network

from .dhcp_lease import Lease
from .udp import Udp

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ..boards import Board

JOIN_LIMIT_MS = 8000
SEARCH_MS = 3500  # a scan of all channels takes under 3 s

_POLL_MS = 20
_WEAK_DBM = -70
_SEARCHES = 3
_RESCAN_S = 21_600  # while the signal is weak
_OFF, _SCANNING, _JOINING, _RENEWING, _JOINED, _GIVEN_UP = range(6)


class Wifi:
    def __init__(self, board: "Board", options: "dict[str, Any]") -> None:
        self._board = board
        self._options = options
        self._udp = Udp(board, options)
        self._wlan: Any = None
        self._state = _OFF
        self._began_ms = 0
        self._heard = False
        self._access_point = board.kept("access point")  # its channel, then its BSSID if a scan chose it
        self._scan = board.kept("scan")  # in how many attempts the next is due, or 0. When the last was, in s
        if not self._scan:
            self._scan.extend((1, 0))
        self._scanned: Any = None  # in this attempt: a list, to which the scan's thread adds its result
        self._named: list[int] | None = None  # the BSSID with which ESP-IDF was last given the network
        self._lease = Lease(board, options["lease_s"])
        self._asked_for_lease = False

    def connect(self) -> int:
        try:
            if self._state == _OFF:
                self._begin()
            if self._state == _SCANNING and self._scanned:
                self._choose(self._scanned[0])
            if self._state == _JOINING:
                self._check()
            if self._state == _RENEWING and not self._lease.is_waiting():
                self._use_lease()
        except (OSError, RuntimeError):  # the second is MicroPython's for an ESP-IDF error it cannot name
            self._state = _GIVEN_UP
        if self._state == _JOINED:
            self._udp.connect()
        return _POLL_MS if self._state in (_SCANNING, _JOINING, _RENEWING) else 0

    def send(self, frame: bytes) -> None:
        self._udp.send(frame)

    def receive(self) -> bytes | None:
        packet = self._udp.receive()
        self._heard = self._heard or packet is not None
        return packet

    def rest(self) -> None:
        self._udp.rest()
        self._lease.close()
        if not self._heard:  # what was remembered may be the cause
            self._lease.forget()
        if self._state not in (_OFF, _JOINED):
            # Plain searches come between the scans: they cost less, and they find a hidden network.
            self._access_point.clear()
            self._scan[0] = max(self._scan[0] - 1, 1) if self._scanned is None else _SEARCHES + 1
        self._state, self._heard, self._scanned = _OFF, False, None
        if self._wlan:
            for step in (self._wlan.disconnect, lambda: self._wlan.active(False)):
                try:
                    step()
                except (OSError, RuntimeError):
                    pass

    def _begin(self) -> None:
        self._began_ms = self._board.now_ms()
        self._wlan = network.WLAN(network.STA_IF)
        if self._scan[0] != 1:
            self._join()
            return
        import _thread  # `scan` blocks for seconds, in which the node must go on sampling and counting

        self._state, self._scanned = _SCANNING, []
        self._scan[:] = [0, self._began_ms // 1000]
        self._wlan.active(True)
        _thread.start_new_thread(_scan, (self._wlan, self._scanned))

    def _choose(self, found: "list[Any]") -> None:
        """Left to itself, ESP-IDF joins the first access point that has the name, however far off."""
        name = self._options["ssid"].encode()
        ours = [(each[3], each[2], each[1]) for each in found if each[0] == name]
        if ours:
            _, channel, bssid = max(ours)
            self._access_point[:] = [channel] + list(bssid)
        if self._access_point:
            self._join()
        else:
            self._state = _GIVEN_UP

    def _join(self) -> None:
        options, wlan, access_point = self._options, self._wlan, self._access_point
        self._state = _JOINING
        wlan.active(True)
        if access_point and self._named != access_point[1:]:
            # Only `connect` names the network, and it clears the channel at which the search starts. So
            # call that search off. `disconnect` returns before it has ended, but `active(False)` waits.
            self._connect_by_name()
            wlan.disconnect()
            wlan.active(False)
            wlan.active(True)
        wlan.config(pm=wlan.PM_NONE)  # a dozing radio would get its receipt only after the next beacon
        if "tx_power_dbm" in options:
            wlan.config(txpower=options["tx_power_dbm"])
        address = options.get("address") or self._lease.address()
        self._asked_for_lease = not address
        if address:
            wlan.ifconfig(address)
        else:
            wlan.ipconfig(dhcp4=True)
        if access_point:
            wlan.config(channel=access_point[0])
            wlan.connect()
        else:
            self._connect_by_name()

    def _connect_by_name(self) -> None:
        options, bssid = self._options, self._access_point[1:]
        self._wlan.connect(options["ssid"], options["password"], bssid=bytes(bssid) or None)
        self._named = bssid

    def _check(self) -> None:
        wlan, now_ms = self._wlan, self._board.now_ms()
        if wlan.isconnected() and wlan.ifconfig()[0] != "0.0.0.0":
            self._state = _JOINED
            self._access_point[:1] = [wlan.config("channel")]
            may_scan = self._scan[0] or now_ms // 1000 - self._scan[1] >= _RESCAN_S
            self._scan[0] = 1 if may_scan and wlan.status("rssi") < _WEAK_DBM else 0
            if self._asked_for_lease:
                self._lease.granted(wlan.ifconfig())
            elif self._lease.wants_renewal():
                self._state = _RENEWING
                self._lease.ask(wlan.config("mac"))
        elif now_ms - self._began_ms >= (JOIN_LIMIT_MS if self._has_hope() else SEARCH_MS):
            self._state = _GIVEN_UP

    def _use_lease(self) -> None:
        """If the router has not vouched for the address, asks for a new one before any frame is sent."""
        if self._lease.is_valid():
            self._state = _JOINED
        else:
            self._state, self._asked_for_lease = _JOINING, True
            self._wlan.ipconfig(dhcp4=True)  # the address reads as 0.0.0.0 until it comes

    def _has_hope(self) -> bool:
        """`status()` keeps the last attempt's failure until an address comes, so it cannot decide alone."""
        if self._wlan.status() not in (network.STAT_NO_AP_FOUND, network.STAT_WRONG_PASSWORD):
            return True
        try:
            self._wlan.status("rssi")  # which only an access point that has let us in has
        except (OSError, RuntimeError):
            return False
        return True


def _scan(wlan: "Any", results: "list[Any]") -> None:
    try:
        results.append(wlan.scan())
    except Exception:  # the radio was turned off meanwhile, or memory ran out
        results.append([])


create = Wifi
