import random
import sys

from tests.firmware.radios.bluetooth_stack import Stack
from tests.firmware.rig import between, raises

CONNECT_MS, LISTEN_MS = 5000, 1000


class Bench:
    """A board in virtual time, and a central that does what is planned for it."""

    def __init__(self):
        self.time_ms = 0
        self.sent = []
        self._planned = []
        self.stack = sys.modules["bluetooth"] = Stack(self._air)
        sys.modules.pop("hushmote_node.radios.ble", None)
        module = __import__("hushmote_node.radios.ble", None, None, ["create"])
        del sys.modules["bluetooth"]
        self.radio = module.create(self, {"connect_ms": CONNECT_MS, "listen_ms": LISTEN_MS})

    def now_ms(self):
        return self.time_ms

    def wait(self, duration_ms):
        self.time_ms += duration_ms
        due = [each for each in self._planned if each[0] <= self.time_ms]
        self._planned = [each for each in self._planned if each[0] > self.time_ms]
        for _, kind, data in due:
            self.stack.hear(kind, data)

    def plan(self, delay_ms, kind, data=b""):
        self._planned.append((self.time_ms + delay_ms, kind, data))

    def gateway(self, delay_ms=100, mtu=517):
        self.plan(delay_ms, "connect", mtu.to_bytes(2, "little"))
        self.plan(delay_ms + 300, "write", b"\0")

    def connect(self):
        began_ms = self.time_ms
        while wait_ms := self.radio.connect():
            self.wait(wait_ms)
        return self.time_ms - began_ms

    def of_kind(self, wanted):
        return [data for kind, data in self.sent if kind == wanted]

    def _air(self, kind, data):
        self.sent.append((kind, data))
        if kind == "disconnect":
            self.plan(30, "disconnect")


def noise(size):
    return bytes(between(0, 255) for _ in range(size))


def test_the_radio_is_off_until_there_is_something_to_send_and_after_it():
    bench = Bench()
    assert not bench.stack.on
    for _ in range(2):
        bench.gateway()
        assert bench.connect() == 400
        assert not bench.stack.advertising
        bench.radio.rest()
        assert not bench.stack.on
        assert bench.of_kind("disconnect")


def test_it_is_not_ready_until_the_gateway_listens_so_that_no_frame_is_built_early():
    bench = Bench()
    bench.plan(100, "connect", b"\x17\0")
    bench.plan(2000, "write", b"\0")
    assert bench.connect() == 2000


def test_frames_and_receipts_of_any_size_pass_whole_at_any_mtu():
    random.seed(4)
    for mtu in (23, 24, 65, 185, 247, 517):
        bench, step = Bench(), min(mtu, 254) - 3
        bench.gateway(mtu=mtu)
        for size in [250, 19, 20] + [between(16, 250) for _ in range(10)]:
            bench.connect()
            bench.sent, bench.stack.refusals = [], between(0, 3)
            frame, receipt = noise(size), noise(size)
            bench.radio.send(frame)
            assert b"".join(bench.of_kind("notify")) == bytes([size]) + frame
            assert len(bench.of_kind("notify")) == size // step + 1
            for at in range(0, size + 1, step):
                bench.plan(20 + at, "write", (bytes([size]) + receipt)[at : at + step])
            assert bench.radio.receive() == receipt


def test_a_later_connection_does_not_inherit_the_mtu():
    bench = Bench()
    bench.gateway()
    bench.connect()
    bench.stack.hear("disconnect", b"")
    bench.gateway(mtu=23)
    bench.connect()
    bench.radio.send(bytes(100))
    assert len(b"".join(bench.of_kind("notify"))) == 101


def test_with_no_gateway_it_advertises_once_a_wake_and_for_a_bounded_time():
    bench = Bench()
    for _ in range(3):
        bench.connect()
        bench.radio.send(bytes(30))
        assert bench.radio.receive() is None
    assert bench.time_ms == CONNECT_MS
    assert not bench.stack.on
    assert len(set(bench.of_kind("advertise"))) >= 9  # ten calls, each with a random number
    bench.radio.rest()
    bench.gateway()
    assert bench.connect() == 400


def test_a_phone_that_connects_and_says_nothing_is_dropped_for_the_gateway():
    bench = Bench()
    bench.plan(50, "connect", b"\x17\0")
    bench.gateway(3500)
    assert bench.connect() == 3800
    assert len(bench.of_kind("disconnect")) == 1


def test_a_central_that_gives_no_receipt_is_dropped_and_its_rubbish_with_it():
    bench = Bench()
    bench.gateway()
    bench.connect()
    bench.radio.send(bytes(30))
    bench.plan(10, "write", b"\xf0half a packet")
    assert bench.radio.receive() is None
    assert bench.time_ms == 400 + LISTEN_MS + 30
    bench.gateway()
    bench.connect()
    bench.radio.send(bytes(30))
    bench.plan(10, "write", b"\x02ok")
    assert bench.radio.receive() == b"ok"


def test_a_flood_of_writes_is_not_kept():
    bench = Bench()
    bench.gateway()
    bench.connect()
    for _ in range(1000):
        bench.stack.hear("write", b"\x63" + bytes(99))
    bench.radio.send(bytes(30))
    packets = 0
    while bench.radio.receive():
        packets += 1
    assert 0 < packets < 10


def test_a_lost_connection_ends_the_wait_but_a_receipt_just_before_it_counts():
    for receipt in (b"", b"ok"):
        bench = Bench()
        bench.gateway()
        bench.connect()
        bench.radio.send(bytes(30))
        bench.plan(50, "write", bytes([len(receipt)]) + receipt)
        bench.plan(50, "disconnect")
        assert bench.radio.receive() == (receipt or None)
        assert bench.time_ms == 450


def test_a_stack_that_does_not_start_or_never_has_buffers_only_loses_the_frame():
    bench = Bench()
    bench.stack.broken = True
    assert bench.connect() == 0
    bench.radio.send(bytes(30))
    assert bench.radio.receive() is None
    bench.radio.rest()

    bench.stack.broken, bench.stack.refusals = False, 10**6
    bench.gateway()
    bench.connect()
    bench.radio.send(bytes(30))
    assert bench.radio.receive() is None
    assert bench.time_ms == 400 + LISTEN_MS + 30


def test_a_central_that_leaves_in_the_middle_of_a_send_only_loses_the_frame():
    """Events come on NimBLE's own task, at any moment."""
    for calls in range(1, 4):
        bench, left = Bench(), [calls]
        bench.gateway(mtu=23)
        bench.connect()

        def now_ms(bench=bench, left=left):
            left[0] -= 1
            if not left[0]:
                bench.stack.hear("disconnect", b"")
            return bench.time_ms

        bench.now_ms = now_ms
        bench.radio.send(bytes(100))
        assert bench.radio.receive() is None


def test_a_stack_that_has_worked_and_no_longer_starts_is_a_crash_so_that_the_board_resets():
    bench = Bench()
    bench.connect()
    bench.radio.rest()
    bench.stack.broken = True
    for _ in range(2):
        assert bench.connect() == 0
        bench.radio.rest()
    assert raises(RuntimeError, bench.connect)
