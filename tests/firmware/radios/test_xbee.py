"""The XBee radio against an emulated module, in virtual time."""

import binascii
import random

from hushmote_node.radios.xbee import JOIN_LIMIT_MS, SEARCH_MS, Xbee
from hushmote_node.radios.xbee_frames import Decoder, encode
from tests.firmware.radios.xbee_module import DIGI, LINK_KEY, Air, Module, framed

OPTIONS = {"baud": 57_600, "listen_ms": 500, "pan_id": "00117e7d13a2b3c4", "sleep_pin": 3}
NETWORK = {"AP": 2, "CE": 1, "ZS": 2, "EE": 1, "KY": LINK_KEY, "NK": b"secret"}


class Bench:
    """The board, its UART and its sleep pin, with a coordinator that answers a frame with its reverse."""

    def __init__(self, options=OPTIONS, **saved):
        self.air, self.heard, self.memory, self.answering = Air(), b"", [], True
        self.coordinator = Module(self.air, 1, self._answer, ID=0x00117E7D13A2B3C4, **NETWORK)
        self.coordinator.open_until_ms = 60_000
        self.baud, self.options = 0, options
        self.module = Module(self.air, 2, self._hear, **saved)
        self.boot()

    def boot(self, cold=True):
        self.memory = [] if cold else self.memory
        self.radio = Xbee(self, self.options, self._open)

    def connect(self):
        began_ms = self.now_ms()
        while True:
            wait_ms = self.radio.connect()
            if not wait_ms:
                return self.now_ms() - began_ms
            self.wait(wait_ms)

    def exchange(self, frame=b"~}\x11\x13 frame"):
        self.connect()
        self.radio.send(frame)
        return self.radio.receive() == bytes(reversed(frame))

    def now_ms(self):
        return self.air.now_ms

    def wait(self, duration_ms):
        self.air.advance(self.air.now_ms + duration_ms)

    def kept(self, name):
        return self.memory

    def output(self, pin, level):
        self.value(level)
        return self

    def value(self, level):
        self.module.sleep_request = bool(level)

    def write(self, data):
        self.module.typed(data[:32], self.baud)
        return len(data[:32])

    def read(self, count):
        data, self.heard = self.heard[:count], self.heard[count:]
        return data or None

    def _open(self, baud):
        self.baud = baud
        return self

    def _hear(self, data):
        self.heard += data

    def _answer(self, data):
        for body in Decoder().feed(data):
            if body[0] == 0x90 and self.answering:
                self.air.carry(self.coordinator, self.module.nwk, DIGI, bytes(reversed(body[12:])))


def joined():
    bench = Bench()
    assert bench.exchange()
    bench.radio.rest()
    bench.coordinator.open_until_ms = 0
    return bench


def noise(most):
    special = (0x7E, 0x7D, 0x11, 0x13, 0)
    count = 1 + random.getrandbits(16) % most
    return bytes(
        random.choice(special) if random.getrandbits(1) else random.getrandbits(8) for _ in range(count)
    )


def test_a_frame_from_digis_guide_is_encoded_as_printed_there_but_for_escapes():
    body = binascii.unhexlify("11010013A20040401234FFFE00000031000000007600")
    assert encode(body) == binascii.unhexlify("7E00167D3101007D33A20040401234FFFE00000031000000007600CE")


def test_every_frame_is_found_among_noise_however_the_bytes_are_cut_up():
    random.seed(4)
    decoder = Decoder()
    for _ in range(300):
        body = noise(280)
        assert encode(body) == framed(body)
        data, found = noise(20) + framed(noise(40))[:-1] + framed(body), []
        while data:
            cut = 1 + random.getrandbits(5)
            found, data = found + decoder.feed(data[:cut]), data[cut:]
        assert found[-1] == body


def test_a_frame_with_any_one_bit_flipped_is_dropped():
    data = encode(b"\x90 a receipt")
    for bit in range(8 * len(data)):
        spoiled = bytearray(data)
        spoiled[bit // 8] ^= 1 << bit % 8
        assert Decoder().feed(bytes(spoiled)) == []


def test_a_factory_module_is_set_up_joins_and_then_sleeps():
    bench = Bench()
    assert bench.exchange(bytes(range(66)))
    assert (bench.module.saved["SM"], bench.module.baud(), bench.module.asleep()) == (1, 57_600, False)
    bench.radio.rest()
    assert bench.module.asleep()


def test_a_module_at_the_right_rate_in_another_mode_or_without_newer_commands_is_set_up():
    bench = Bench(BD=6, AP=1, AO=3, CE=1)
    bench.module.lacks = ("ET",)
    assert bench.exchange()


def test_without_a_sleep_pin_it_is_a_router_that_lets_nobody_in():
    bench = Bench({name: value for name, value in OPTIONS.items() if name != "sleep_pin"})
    assert bench.exchange()
    assert (bench.module.saved["SM"], bench.module.saved["NJ"]) == (0, 0)


def test_later_boots_neither_write_the_module_nor_need_pairing():
    bench = joined()
    writes = bench.module.writes
    bench.module.power_up()
    bench.boot()
    assert bench.exchange()
    bench.radio.rest()
    bench.boot(cold=False)
    assert bench.connect() <= 20
    assert bench.exchange()
    assert bench.module.writes == writes


def test_it_ignores_a_neighbours_open_network():
    bench = Bench()
    bench.coordinator.open_until_ms = 0
    Module(bench.air, 3, lambda data: None, ID=99, **NETWORK).open_until_ms = 999_999
    assert not bench.exchange()
    assert bench.module.network is None


def test_it_rejoins_a_closed_network_within_the_wake_after_losing_its_parent():
    bench = joined()
    assert bench.exchange()
    bench.module.lose_parent()
    assert not bench.exchange()
    assert bench.exchange()


def test_an_unpaired_module_searches_for_a_while_and_then_only_for_a_bounded_time_each_wake():
    bench = Bench()
    bench.coordinator.open_until_ms = 0
    for asleep in (False, True):
        assert bench.connect() <= JOIN_LIMIT_MS + 200
        assert (bench.exchange(), bench.connect()) == (False, 0)
        bench.radio.rest()
        assert bench.module.asleep() == asleep
        bench.wait(SEARCH_MS)
    bench.coordinator.open_until_ms = bench.now_ms() + 5000
    assert bench.exchange()


def test_listening_ends_on_time_under_a_flood_and_at_once_when_the_frame_is_not_delivered():
    bench = joined()
    bench.connect()
    bench.air.loses = lambda *_: True
    began_ms = bench.now_ms()
    bench.radio.send(b"frame")
    assert (bench.radio.receive(), bench.now_ms()) == (None, began_ms)

    bench.air.loses, bench.answering = lambda *_: False, False
    bench.connect()
    bench.read = lambda count: bench.wait(10) or b"~\xff\xff~\0\1\x8b\x74~\0\1\x88\x77" * 4
    began_ms = bench.now_ms()
    bench.radio.send(b"frame")
    assert (bench.radio.receive(), bench.now_ms() - began_ms) == (None, 500)


def test_a_dead_module_costs_a_bounded_wait_and_its_blank_replacement_is_set_up():
    bench = joined()
    bench.module.typed = lambda data, baud: None
    for _ in range(2):
        assert bench.connect() <= JOIN_LIMIT_MS
        assert not bench.exchange()
        bench.radio.rest()
    bench.module = Module(bench.air, 4, bench._hear)
    bench.coordinator.open_until_ms = bench.now_ms() + 60_000
    assert bench.exchange()


def test_setting_up_that_is_cut_short_starts_again():
    for steps in range(1, 6):
        bench = Bench()
        for _ in range(steps):
            bench.wait(bench.radio.connect())
        bench.radio.rest()
        bench.wait(11_000)
        assert bench.baud == 57_600
        assert bench.exchange()


def test_a_router_keeps_a_child_that_sleeps_through_several_heartbeats():
    bench = Bench({name: value for name, value in OPTIONS.items() if name != "sleep_pin"})
    assert bench.exchange()
    poll_timeout_s = 3 * bench.module.saved["SP"] * bench.module.saved["SN"] / 100  # by Digi's guide
    assert poll_timeout_s > 4 * 3600


def test_frames_are_byte_for_byte_those_of_digis_own_library():
    """As digi-xbee 1.5 writes a transmit status, an AT answer, a modem status and a transmit request."""
    for body, frame in (
        ("8b070000022102", "7e00078b07000002210248"),
        ("880741490021", "7e0006880741490021c5"),
        ("8a03", "7e00028a0372"),
        ("10110000000000000000fffe00007e7d13", "7e007d31107d310000000000000000fffe00007d5e7d5d7d33d3"),
    ):
        body, frame = binascii.unhexlify(body), binascii.unhexlify(frame)
        assert encode(body) == framed(body) == frame
        assert Decoder().feed(frame) == [body]
