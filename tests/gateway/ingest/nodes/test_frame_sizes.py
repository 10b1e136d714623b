"""Both bounds and honest times under loss: at each radio's frame size, and through cluster heads."""

import math

import pytest

from hushmote_node.core.cluster import packets
from hushmote_node.core.cluster.head import Head
from hushmote_node.core.cluster.member import Member
from hushmote_node.core.cluster.parcels import Parcels
from hushmote_node.core.cluster.schedule import HeadClock
from tests.gateway.ingest.test_promises import watch_live
from tests.world import HOUR, MINUTE, THERMOMETER, World

RADIOS = {"xbee": 66, "xbee in the clear": 84, "espnow in a cluster": 244, "espnow, wifi and ble": 250}


class ThroughAHead(World):
    """The node meets its head after each sample. The head's uplink follows `wait_ms` later."""

    wait_ms = 6000

    def __init__(self, folder, seed, packet_size, **options):
        super().__init__(folder, seed, frame_size=packet_size - packets.HEADER_SIZE, **options)
        self.packet_size, self.parcels = packet_size, Parcels()
        self.member = Member(self.key.address, self.parcels, 7, 1, HeadClock(0, 0, 0))
        self.lose_head()

    def lose_head(self):
        self.head = Head(7, Parcels(), False, 0, HOUR)

    def run(self, duration_ms):
        end_ms = self.node_ms + duration_ms
        while self.reporter.next_sample_ms() < end_ms:
            self._pass_time(self.reporter.next_sample_ms())
            readings = self._sample()
            self._meet()
            self.answered = not self.reporter.unanswered()
            self._pass_time(self.node_ms + self.wait_ms)
            self._uplink()
            self.after_sample(readings)

    def _carries(self, packet):
        assert len(packet or b"") <= self.packet_size
        return packet and self.connected and self.chance.random() >= self.loss

    def _meet(self):
        reporter, member, address = self.reporter, self.member, self.key.address
        for _ in range(6):
            if not self.parcels.of(address) and (reporter.unanswered() or reporter.due_ms <= self.node_ms):
                self.frames.append(reporter.frame(self.node_ms, waits=True))
                self.parcels.put(self.frames[-1], address, self.node_ms)
            if not (parcel := self.parcels.of(address)):
                break
            reply = self._carries(asked := member.ask(parcel)) and self.head.hear(self.node_ms, asked)
            if self._carries(reply) and (receipt := member.take_reply(self.node_ms, reply, parcel)):
                self.parcels.drop(parcel)
                reporter.receive(self.node_ms, receipt)
        if parcel := self.parcels.of(address):
            parcel.handed_on = True
        member.met(self.node_ms, False)

    def _uplink(self):
        for _ in range(3):
            if self._carries(bundle := self.head.bundle(self.node_ms, self.packet_size)):
                if self.chance.random() < self.repeat:
                    self._held_up.append(bundle)
                if self._carries(answers := self.deliver(bundle)):
                    self.head.take_answers(self.node_ms, answers)


@pytest.mark.parametrize("radio", RADIOS)
@pytest.mark.parametrize("seed", [11, 12])
def test_both_bounds_hold_under_loss_at_each_radios_frame_size(tmp_path, radio, seed):
    world = World(tmp_path, seed, frame_size=RADIOS[radio], loss=0.3, repeat=0.2, delay=0.1)
    checked = watch_live(world)
    world.run(3 * HOUR)
    world.finish()
    assert len(checked) > 250
    assert world.check_history() == []
    world.check_times()
    world.check_frames()


@pytest.mark.parametrize("packet_size", [66, 250])
@pytest.mark.parametrize("seed", range(3))
def test_both_bounds_and_times_hold_through_heads_that_lose_packets_and_die(tmp_path, packet_size, seed):
    world = ThroughAHead(tmp_path, seed, packet_size, loss=0.3, repeat=0.2)
    checked = watch_live(world)
    for _ in range(8):
        world.run(30 * MINUTE)
        world.chance.choice([world.lose_head, world.kill_gateway])()
        world.check_times()  # also of the latest contact, which is still on trial
    assert len(world.stored()) > 500
    world.finish()
    assert len(checked) > 100
    assert world.check_history() == []
    world.check_times()


@pytest.mark.parametrize("seed", range(3))
def test_times_through_a_head_are_as_sure_as_stated_when_the_clock_drifts(tmp_path, seed):
    world = ThroughAHead(tmp_path, seed, 66, loss=0.2)
    for _ in range(5):
        world.rate, world.wait_ms = world.chance.uniform(0.95, 1.05), world.chance.randrange(25_000)
        world.run(HOUR)
    world.check_times()
    assert min(error_s for *_, error_s in world.stored().values()) < 35


def test_with_no_loss_a_live_value_is_late_by_no_more_than_the_wait_at_the_head(tmp_path):
    world = ThroughAHead(tmp_path, 1, 66, config=THERMOMETER)
    errors = []
    world.after_sample = lambda readings: errors.append(
        abs(world.live["temperature"].value - readings["temperature"])
    )
    world.signal = lambda _, utc_ms: 20 + 3 * math.sin(utc_ms / 1e6) + 5 * (utc_ms // HOUR % 2)
    world.run(4 * HOUR)
    assert len(errors) == 480
    assert max(errors) <= 0.5


def test_new_settings_reach_a_node_through_a_head(tmp_path):
    world = ThroughAHead(tmp_path, 1, 66, loss=0.2)
    world.run(HOUR)
    world.edit(period_s=45)
    world.run(2 * HOUR)
    assert world.reporter.settings.period_s == 45
    world.finish()
    assert world.check_history() == []


def bundled(*frames, members=1):
    return packets.bundle(packets.BUNDLE, 7, 1, members, list(frames))


def test_a_repeated_bundle_gets_the_same_receipt_and_changes_nothing(tmp_path):
    world = World(tmp_path, config=THERMOMETER)
    bundle = bundled(world.reporter.frame(0, waits=True))
    first, before = world.deliver(bundle), list(world.db.iterdump())
    assert world.deliver(bundle) == first
    assert list(world.db.iterdump()) == before
    world.utc_ms += 10 * MINUTE
    assert world.deliver(bundle) is None


def test_a_forged_frame_in_a_bundle_costs_the_others_nothing(tmp_path):
    world = World(tmp_path, config=THERMOMETER)
    frame = world.reporter.frame(0, waits=True)
    answers = world.deliver(bundled(frame[:-1] + bytes([frame[-1] ^ 1]), bundled(frame), frame))
    (receipt,) = packets.read_bundle(packets.ANSWERS, answers)[3]
    assert world.reporter.receive(0, receipt)
    assert +world.pipeline.refused == {"forged": 1}


def test_heads_are_told_the_size_of_the_largest_cluster_of_the_last_hour(tmp_path):
    world, told = World(tmp_path, config=THERMOMETER), []
    for members, pause_ms in ((2, 0), (9, 0), (3, 2 * HOUR), (3, 0)):
        answers = world.deliver(bundled(world.reporter.frame(len(told)), members=members))
        told.append(packets.read_bundle(packets.ANSWERS, answers)[2])
        world.utc_ms += pause_ms
    assert told == [2, 9, 9, 3]


def test_what_a_bridge_overhears_of_a_cluster_is_not_called_malformed(tmp_path):
    world = World(tmp_path)
    assert world.deliver(Head(7, Parcels(), False, 0, 0).beacon(0)) is None
    assert +world.pipeline.refused == {"overheard": 1}
