import random

from hushmote_node.core.bridging import CHANNELS, PROBE
from tests.firmware.espnow.hall import Bridge, Hall, Node, Place


def probes(node):
    return sum(packet == PROBE for _, packet, _, _ in node.sent)


def test_a_node_finds_a_bridge_on_any_channel_and_is_not_misled_by_the_next_one():
    for channel in CHANNELS:
        hall = Hall()
        bridge, node = Bridge(hall, channel), Node(hall)
        assert node.report() == 1
        assert node.last_route() == [(bridge.mac, channel)]


def test_after_deep_sleep_it_sends_one_packet_and_listens_only_until_the_receipt():
    hall = Hall()
    bridge, node = Bridge(hall, 6), Node(hall, tx_power_dbm=8.5)
    node.report()
    node.sent, node.listened_ms = [], 0
    assert node.report() == 1
    assert node.sent == [(bridge.mac, node.asked, 6, 8.5)]
    assert node.listened_ms == 0
    assert all(0 <= number < 1 << 30 for number in node.memory["espnow"])


def test_the_radio_is_off_at_rest():
    hall = Hall()
    Bridge(hall)
    node = Node(hall)
    node.report()
    assert not node.chip.station.on
    assert not node.chip.espnow.on


def test_it_takes_the_strongest_bridge_whatever_its_channel():
    hall = Hall()
    Bridge(hall, 1, -88)
    Bridge(hall, 6, -85)
    near, node = Bridge(hall, 6, -78), Node(hall)
    Bridge(hall, 11, -90)
    node.report()
    assert node.last_route()[0] == (near.mac, 6)


def test_a_dead_bridge_costs_one_frame():
    hall = Hall()
    first, second, node = Bridge(hall, 1), Bridge(hall, 11, -80), Node(hall)
    node.report()
    first.die()
    assert node.report(9) == 2
    assert node.report() == 1
    assert node.last_route() == [(second.mac, 11)]


def test_a_bridge_that_acknowledges_but_has_lost_its_gateway_costs_two():
    hall = Hall()
    first, second, node = Bridge(hall, 1), Bridge(hall, 6, -80), Node(hall)
    node.report()
    first.has_gateway = False
    hall.now_ms += 3000
    assert node.report(9) == 3
    assert node.last_route() == [(second.mac, 6)]


def test_one_lost_receipt_starts_no_search():
    hall = Hall()
    bridge, node = Bridge(hall), Node(hall)
    node.report()
    before = probes(node)
    for _ in range(3):
        bridge.answer = None
        assert node.report() is None
        bridge.answer = b"true "
        assert node.report() == 1
    assert probes(node) == before


def test_it_follows_its_bridge_to_another_channel():
    hall = Hall()
    bridge, node = Bridge(hall, 1), Node(hall)
    node.report()
    bridge.wanted_channel = 9
    bridge.work()
    assert node.report(9) == 2


def test_a_louder_neighbour_on_the_same_channel_costs_no_frame_and_gets_no_more():
    for answer in (None, b"false "):
        hall = Hall()
        Bridge(hall, 1, -30, answer)
        ours, node = Bridge(hall, 1, -85), Node(hall)
        assert node.report() == 1
        assert node.report() == 1
        assert node.last_route() == [(ours.mac, 1)]


def test_no_crowd_of_neighbours_captures_a_node_even_on_lossy_air():
    random.seed(4)
    for _ in range(40):
        hall = Hall()
        for _ in range(random.randint(1, 12)):
            answer = random.choice([None, b"false "])
            Bridge(hall, random.choice([1, 1, 1, 6, 11]), random.randint(-70, -30), answer)
        ours, node = Bridge(hall, random.choice([1, 6, 8]), -90), Node(hall)
        assert node.report(12)
        hall.lost = lambda: random.random() < 0.2
        for _ in range(5):
            assert node.report(100)
        hall.lost = lambda: False
        assert node.report() == 1
        assert node.last_route() == [(ours.mac, ours.channel)]


def test_with_no_bridge_a_try_is_one_short_sweep():
    node = Node(Hall())
    for tries in (1, 2, 3):
        assert node.report() is None
        assert (len(node.sent), node.listened_ms) == (11 * tries, 330 * tries)


def test_a_search_never_holds_the_node_up_so_that_it_can_go_on_sampling():
    hall = Hall()
    node = Node(hall)
    node.plug_in()
    assert [node.radio.connect() for _ in range(12)] == [30] * 11 + [0]
    assert hall.now_ms == 0


def test_a_chip_that_will_not_start_loses_only_the_frame():
    hall = Hall()
    Bridge(hall)
    node = Node(hall)
    node.chip.station.broken = True
    assert node.report(2) is None
    node.chip.station.broken = False
    assert node.report() == 1


def test_neighbours_hear_each_other_without_a_bridge():
    hall = Hall()
    speaker, listener = Node(hall, channel=6), Node(hall, channel=6)
    listener.plug_in()
    assert listener.radio.overhear(0) is None
    speaker.plug_in()
    speaker.radio.broadcast(b"\x80 all")
    assert speaker.radio.chip().send(listener.mac, b"\x80 you")
    assert [listener.radio.overhear(10) for _ in range(3)] == [b"\x80 all", b"\x80 you", None]


def test_a_neighbours_long_packet_stops_neither_a_bridge_nor_a_node():
    hall = Hall()
    bridge, node, neighbour = Bridge(hall), Node(hall), Place(hall)
    assert node.report() == 1
    bridge.inbox.append((neighbour.mac, bytes(400), -60))
    bridge.work()
    assert node.report() == 1
    node.radio.chip()
    node.inbox.append((neighbour.mac, bytes(400), -60))
    assert node.report(2) == 2
