from random import Random

import numpy as np
import pytest

from hushmote_tools.simulator.network.board import VirtualBoard
from hushmote_tools.simulator.network.links import Links
from hushmote_tools.simulator.network.medium import Medium, Station
from hushmote_tools.simulator.network.mote import Mote
from hushmote_tools.simulator.network.profiles import PROFILES
from hushmote_tools.simulator.network.run import simulate
from hushmote_tools.simulator.network.scenario import load_scenario
from hushmote_tools.simulator.network.tables import node_row
from hushmote_tools.simulator.network.timeline import Timeline

ONE_NODE = "bridges.g = { x_m = 0, y_m = 0 }\nnodes.a = { x_m = 5, y_m = 0 }\n"


def scenario_of(folder, text, links=None):
    """`links` gives the chance, both ways, for pairs of one-letter names. The bridge is g."""
    if links:
        rows = [f"{a} {b} {chance}\n{b} {a} {chance}\n" for (a, b), chance in links.items()]
        (folder / "links").write_text("".join(rows))
        names = sorted(set("".join(links)) - {"g"})
        (folder / "places").write_text("".join(f"{name} {at} 0\n" for at, name in enumerate(names)))
        text += '\nlinks.file = "links"\npositions = "places"\nbridges.g = {}'
    (folder / "s.toml").write_text(f"channels.temperature = {{}}\n{text}")
    return load_scenario(folder / "s.toml")


def by_name(outcome):
    return {node.place.name: node for node in outcome.nodes}


def test_a_node_two_heads_away_delivers_everything_and_one_with_no_link_is_offline(tmp_path):
    links = {"ga": 0.8, "ab": 0.7, "bc": 0.7, "cd": 0}
    scenario = scenario_of(tmp_path, 'board = "mica2dot"\nhours = 6\ncluster.battery_heads = true', links)
    assert simulate(scenario, "direct").whole() == 1
    outcome = simulate(scenario, "m-leach")
    assert outcome.whole() == 3
    assert [node.via for node in outcome.nodes] == ["", "a", "b", ""]
    assert (outcome.nodes[3].connected, outcome.nodes[3].delivery.presence) == (False, "offline")


@pytest.mark.parametrize("board", ["mica2dot", "esp32c3"])
def test_nothing_is_lost_when_a_head_dies_each_hour(tmp_path, board):
    links = dict.fromkeys(("ga", "gb", "gc", "ax", "bx", "cx", "ay", "by", "cy"), 0.8)
    text = f'board = "{board}"\nhours = 5.5\ncluster.battery_heads = true\nfailures.head_every_hours = 1'
    outcome = simulate(scenario_of(tmp_path, text, links), "m-leach")
    assert outcome.whole() == 5
    assert outcome.heads_killed >= 4


def test_heads_on_batteries_take_turns(tmp_path):
    links = dict.fromkeys(("ga", "gb", "gc", "ax", "bx", "cx"), 0.9)
    text = 'board = "mica2dot"\nhours = 38\nperiod_s = 300\ncluster.battery_heads = true'
    outcome = simulate(scenario_of(tmp_path, text, links), "m-leach")
    shares = sorted(node.head_share for node in outcome.nodes[:3])
    assert 0.35 < shares[1] <= shares[2] < 0.8  # a quarter is spent waiting for members
    assert outcome.whole() == 4


def test_mains_heads_relay_for_each_other_and_cost_a_member_little(tmp_path):
    text = "hours = 6\nsettle_hours = 2\nnodes = { a.mains = true, b.mains = true }"
    outcome = simulate(scenario_of(tmp_path, text, {"ga": 0.9, "ab": 0.9, "bc": 0.9, "gd": 0.9}), "m-leach")
    nodes = by_name(outcome)
    assert outcome.whole() == 4
    assert np.median(nodes["c"].delays_s) < 0.5
    assert nodes["c"].life_days > 0.9 * nodes["d"].life_days


def test_more_nodes_than_espnow_has_peers_fail_over_to_a_bridge_on_another_channel(tmp_path):
    text = """hours = 2
    scatter = { count = 30, width_m = 20, depth_m = 20 }
    bridges.first = { x_m = 10, y_m = 10, dies_hours = 0.5 }
    bridges.second = { x_m = 30, y_m = 10, channel = 6 }"""
    outcome = simulate(scenario_of(tmp_path, text), "direct")
    assert outcome.whole() == 30
    assert outcome.most_peers > 20
    assert not any(node.delivery.outages for node in outcome.nodes)


def test_a_site_whose_only_bridge_dies_is_shown_to_lose_samples(tmp_path):
    text = "hours = 3\n" + ONE_NODE.replace("y_m = 0 }", "y_m = 0, dies_hours = 1 }", 1)
    (node,) = simulate(scenario_of(tmp_path, text), "direct").nodes
    assert 0 < node.delivery.samples <= 125
    assert node.delivery.presence == "offline"


def test_a_wrong_value_and_a_wrong_time_are_found_out(tmp_path, monkeypatch):
    read = Mote.read

    def misread(mote, channels):
        values = read(mote, channels)
        if len(mote.sampled_ms) == 10:
            mote.sampled_ms[-1] += 600_000
            return [values[0] + 1000]
        return values

    monkeypatch.setattr(Mote, "read", misread)
    outcome = simulate(scenario_of(tmp_path, "hours = 1\n" + ONE_NODE), "direct")
    assert (outcome.nodes[0].delivery.outside_bound, outcome.nodes[0].delivery.misdated) == (1, 1)
    assert outcome.whole() == 0


def test_a_quiet_nodes_current_is_the_sum_of_its_parts(tmp_path):
    for board, waking_ua, sleeping_ua in (
        ("period_s = 300", (45 + 0.24) / 0.3, 10.1),
        ("period_s = 30", 0.24 / 0.03, 235),
        ("frozen = true", 0.24 / 0.03, 235),  # freezing does not make a wake cheaper
    ):
        scenario = scenario_of(tmp_path, f"{board}\ndrift_percent = 0\n" + ONE_NODE)
        row = node_row(simulate(scenario, "direct").nodes[0])
        assert row["waking_ua"] == pytest.approx(waking_ua, rel=0.01)
        assert row["sleeping_ua"] == pytest.approx(sleeping_ua, rel=0.01)
        full_mc, empty_mc = 4.4 + 0.6, 4.4 + 0.6 - 250 * 8e-6 * 335  # with the CPU's time for the frame
        assert empty_mc < row["sending_ua"] * 86.4 / row["frames"] < 1.1 * full_mc


def test_a_co2_node_lasts_no_longer_than_its_sensors_data_sheet_allows(tmp_path):
    scenario = scenario_of(tmp_path, "channels.co2 = {}\nperiod_s = 300\n" + ONE_NODE)
    assert list(scenario.equipment.sensors) == ["scd41", "sht4x"]
    at_450_ua = 2500 / 0.45 / 24
    assert 0.7 * at_450_ua < simulate(scenario, "direct").life_days(0) < at_450_ua


def test_the_baselines_differ_as_they_are_described(tmp_path):
    text = (
        "hours = 2\nscatter = { count = 12, width_m = 90, depth_m = 20 }\nbridges.g = { x_m = 45, y_m = 10 }"
    )
    scenario = scenario_of(tmp_path, 'board = "mica2dot"\n' + text)
    leach, suppressed, bare, every = (
        simulate(scenario, each) for each in ("leach", "leach-suppressed", "leach-bare", "every-sample")
    )
    assert leach.whole() == suppressed.whole() == every.whole() == 12
    assert 0.5 < bare.delivered() < 1
    assert all(node.frames >= node.samples for node in every.nodes)
    assert all(0.08 < node.head_share < 0.17 for node in leach.nodes)
    assert suppressed.life_days(0) > 1.5 * leach.life_days(0)


def test_a_seed_repeats_exactly(tmp_path):
    scenario = scenario_of(tmp_path, "hours = 2\ncluster.battery_heads = true", {"ga": 0.5, "ab": 0.5})
    first, second = (list(map(node_row, simulate(scenario, "m-leach").nodes)) for _ in range(2))
    assert first == second


@pytest.mark.parametrize(("between_senders", "heard"), [(0, 0), (1, 2)])
def test_senders_collide_only_if_they_cannot_hear_each_other(between_senders, heard):
    quality = np.array([[0, 1, 1], [1, 0, between_senders], [1, between_senders, 0]], float)
    timeline, reached = Timeline(), []
    medium = Medium(timeline, Links(quality, quality), Random(1))
    receiver, *senders = (
        Station(medium, VirtualBoard(PROFILES["mica2dot"], Random(1), n, (0, 1))) for n in range(3)
    )
    timeline.start(receiver.switch_on)
    for sender in senders:
        timeline.start(lambda s=sender: (s.switch_on(), reached.extend(s.send(bytes(60), [receiver]))))
    timeline.run(lambda: timeline.wait_until(1000))
    assert (len(reached), medium.collisions) == (heard, 2 - heard)
