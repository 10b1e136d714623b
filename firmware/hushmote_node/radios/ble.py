"""Frames over a GATT connection. The node advertises, and the gateway connects to it.

One characteristic is a stream both ways: each packet is a length byte and then its bytes, cut to
fit the MTU. The gateway opens with an empty packet, to say that it is listening.
"""

import os

import bluetooth

from ..core.frame import MAX_FRAME_SIZE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ..boards import Board

SERVICE = "7c1d0001-5a83-4e6f-9b42-c8f03a6d21e7"
STREAM = "7c1d0002-5a83-4e6f-9b42-c8f03a6d21e7"

_CONNECTED, _DISCONNECTED, _WRITTEN, _MTU_EXCHANGED = 1, 2, 3, 21
_WRITE_NO_RESPONSE, _NOTIFY = 0x04, 0x10
_DISCOVERABLE = b"\x02\x01\x06"  # general, and no classic Bluetooth
_CALL_HEADER = b"\x13\x21"  # 19 bytes of service data, under a 128-bit UUID

_LEAST_MTU, _ATT_HEADER = 23, 3
_ROOM = 2 * (MAX_FRAME_SIZE + 1)
_MOST_PIECES = 32  # enough to fill the room at the least MTU

_INTERVAL_US = 20_000  # the shortest allowed: the CPU is awake anyway, and costs more than advertising
_CALL_MS = 500
_GREETING_MS = 3000  # for a central to look through the services, and show that it is a gateway
_GOODBYE_MS = 200
_POLL_MS = 5
_FAILED_STARTS = 3


class Ble:
    def __init__(self, board: "Board", connect_ms: int, listen_ms: int) -> None:
        self._board = board
        self._connect_ms = connect_ms
        self._listen_ms = listen_ms
        self._ble: Any = bluetooth.BLE()
        self._handle = 0  # of the characteristic, while the radio is on
        self._starts_left = 0  # that may fail before a reset. If it has never started, a reset would not help
        self._gave_up = False
        self._give_up_ms: int | None = None
        self._next_call_ms = self._listen_until_ms = 0
        self._greeted_by_ms: int | None = None
        self._central: int | None = None  # the handle of its connection
        self._ready = False  # it has written, so it is listening
        self._mtu = _LEAST_MTU
        self._heard: list[bytes] = []

    def connect(self) -> int:
        if self._gave_up:
            return 0
        try:
            return self._work_on_connecting()
        except OSError:
            self._give_up()
            return 0

    def send(self, frame: bytes) -> None:
        board, data = self._board, bytes([len(frame)]) + frame
        self._listen_until_ms = board.now_ms() + self._listen_ms
        central = self._central  # which an event may clear at any moment
        while data and central is not None and self._ready and board.now_ms() < self._listen_until_ms:
            size = self._mtu - _ATT_HEADER  # the stack would cut a longer one without a word
            try:
                self._ble.gatts_notify(central, self._handle, data[:size])
                data = data[size:]
            except OSError:  # its buffers are full
                board.wait(_POLL_MS)

    def receive(self) -> bytes | None:
        while self._board.now_ms() < self._listen_until_ms:
            ready = self._ready  # read first: a receipt may come just before the connection ends
            packet = self._take_packet()
            if packet:
                return packet
            if not ready:
                break
            self._board.wait(_POLL_MS)
        # A connection loses nothing, so this is not our gateway, or not a working one.
        self._hang_up()
        return None

    def rest(self) -> None:
        self._switch_off()
        self._gave_up = False

    def _work_on_connecting(self) -> int:
        if not self._handle:
            self._switch_on()
        now_ms = self._board.now_ms()
        if self._ready:
            self._give_up_ms, self._next_call_ms = None, 0
            self._ble.gap_advertise(None)  # a call may have crossed with the connection
            return 0
        if self._give_up_ms is None:
            self._give_up_ms = now_ms + self._connect_ms
        if now_ms >= self._give_up_ms:
            self._give_up()
            return 0
        if self._central is None:
            if now_ms >= self._next_call_ms:
                self._call(now_ms)
            return _POLL_MS
        greeted_by_ms = self._greeted_by_ms = self._greeted_by_ms or now_ms + _GREETING_MS
        if now_ms >= greeted_by_ms:
            self._hang_up()
        return _POLL_MS

    def _switch_on(self) -> None:
        ble = self._ble
        self._start_stack()
        ble.irq(self._on_event)
        ble.config(mtu=MAX_FRAME_SIZE + 1 + _ATT_HEADER)
        stream = bluetooth.UUID(STREAM), _WRITE_NO_RESPONSE | _NOTIFY
        ((self._handle,),) = ble.gatts_register_services(((bluetooth.UUID(SERVICE), (stream,)),))
        ble.gatts_set_buffer(self._handle, _ROOM, True)
        self._next_call_ms = 0

    def _start_stack(self) -> None:
        """Some releases of ESP-IDF leak memory at each start and stop, and only a reset gives that back."""
        try:
            self._ble.active(True)
        except OSError as error:
            if self._starts_left == 1:
                raise RuntimeError("Bluetooth no longer starts: %r" % error)
            self._starts_left = max(self._starts_left - 1, 0)
            raise
        self._starts_left = _FAILED_STARTS

    def _call(self, now_ms: int) -> None:
        """Each call has a new number, by which the gateway tells it from one that BlueZ remembers."""
        self._next_call_ms = now_ms + _CALL_MS
        service: Any = bluetooth.UUID(SERVICE)
        self._ble.gap_advertise(_INTERVAL_US, _DISCOVERABLE + _CALL_HEADER + bytes(service) + os.urandom(2))

    def _on_event(self, event: int, data: "Any") -> None:
        """May run between any two lines of the rest."""
        if event == _MTU_EXCHANGED:
            self._mtu = data[1]
        elif event == _CONNECTED and self._central is None:
            self._central, self._greeted_by_ms, self._heard = data[0], None, []
        elif event == _DISCONNECTED and data[0] == self._central:
            self._forget_central()
        elif event == _WRITTEN:
            piece, heard = self._ble.gatts_read(data[1]), self._heard
            if data[0] == self._central and len(heard) < _MOST_PIECES and sum(map(len, heard)) < _ROOM:
                heard.append(piece)
                self._ready = True

    def _take_packet(self) -> bytes:
        """Empty if there is none yet. The pieces are changed in place, since the handler appends to them."""
        heard = self._heard
        count = len(heard)
        data = b"".join(heard[:count]).lstrip(b"\0")
        end = data[0] + 1 if data and len(data) > data[0] else 0
        heard[:count] = [data[end:]]
        return data[1:end]

    def _hang_up(self) -> None:
        """Waits a little for the stack to finish, which frees the gateway's connection at once."""
        central, until_ms = self._central, self._board.now_ms() + _GOODBYE_MS
        if central is not None:
            try:
                self._ble.gap_disconnect(central)
            except OSError:
                until_ms = 0
            while self._central is not None and self._board.now_ms() < until_ms:
                self._board.wait(_POLL_MS)
        self._forget_central()

    def _forget_central(self) -> None:
        self._central, self._ready, self._mtu = None, False, _LEAST_MTU

    def _give_up(self) -> None:
        """The quick retries that follow then cost no more advertising."""
        self._switch_off()
        self._gave_up = True

    def _switch_off(self) -> None:
        self._hang_up()
        self._ble.active(False)
        self._forget_central()
        self._handle, self._give_up_ms = 0, None


def create(board: "Board", options: "dict[str, Any]") -> Ble:
    return Ble(board, options["connect_ms"], options["listen_ms"])
