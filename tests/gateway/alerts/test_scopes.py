"""Thresholds with a range, on a template, a room or a pattern of names."""

import pytest

from hushmote.config.parsing import load_config
from hushmote.store.alerts import Alerts
from hushmote.times import iso
from hushmote_node.core.limits import decode_limits
from tests.gateway.alerts.test_coverage import Clinic
from tests.gateway.alerts.test_on_nodes import Fridge
from tests.world import HOUR, START_MS

NODES = """
[templates.cold]
channels.temperature = {}
heartbeat_s = 86400
[templates.room]
channels.temperature = {}
heartbeat_s = 86400
[nodes]
fridge1.template = "cold"
Fridge2.template = "cold"
"lab [north]".template = "room"
hall.template = "room"
[building]
rooms.Lab.nodes = ["fridge1"]
rooms.12.nodes = ["hall"]
"""
RANGE = '[thresholds.vaccines]\nchannel = "temperature"\nbelow = 2\nabove = 8\n'


def on_board(clinic):
    """How many limits each board is to judge, if any."""
    boards = clinic.pipeline.registry.boards.values()
    return {
        it.key.node: count for it in boards if (count := len(decode_limits(it.wanted.channels[0].limits)))
    }


@pytest.mark.parametrize(
    ("scope", "nodes"),
    [
        ('template = "cold"', ["fridge1", "Fridge2"]),
        ('nodes = "fridge*"', ["fridge1", "Fridge2"]),
        ('nodes = ["lab [north]", "h?ll"]', ["lab [north]", "hall"]),
        ('room = "lab"', ["fridge1", "lab [north]"]),  # the second by its name
        ("room = 12", ["hall"]),
        ('room = ["Lab", 12]\ntemplate = "room"', ["lab [north]", "hall"]),
    ],
)
def test_the_nodes_in_scope_judge_both_ends_of_a_range(tmp_path, scope, nodes):
    clinic = Clinic(tmp_path, NODES + RANGE + scope)
    assert on_board(clinic) == dict.fromkeys(nodes, 2)
    assert not clinic.open(2 * HOUR)


def test_a_node_alerts_at_either_end_of_a_range_with_its_reading(tmp_path):
    (file := tmp_path / "range.toml").write_text(RANGE + 'nodes = "r*"\nseverity = "critical"')
    fridge = Fridge(tmp_path, *load_config(file).thresholds)
    assert [fridge.read(value) for value in (5, 12.5, -1, 5)] == [[], ["vaccines high"], ["vaccines low"], []]
    assert [(it.message, it.reading, it.severity) for it in fridge.store.table(Alerts).open()] == [
        ("room temperature is below 2 °C (vaccines)", "-1 °C (±2)", "critical"),
        ("room temperature is above 8 °C (vaccines)", "12.5 °C (±2)", "critical"),
    ]


@pytest.mark.parametrize(
    ("scope", "old", "new"),
    [
        ('template = "cold"', 'fridge1.template = "cold"', 'fridge1.template = "room"'),
        ('room = "Lab"', 'Lab.nodes = ["fridge1"]', "Lab.nodes = []"),
        ('nodes = "fridge*"', "fridge*", "*2"),
    ],
)
def test_a_node_that_leaves_a_scope_is_noticed_though_another_threshold_watches_it(tmp_path, scope, old, new):
    declared = f'{NODES}{RANGE}{scope}\n[thresholds.fire]\nchannel = "temperature"\nbelow = -40\nabove = 50'
    clinic = Clinic(tmp_path, declared)
    clinic.edit(declared.replace(old, new))
    assert clinic.open() == {'threshold "vaccines" no longer watches fridge1 temperature': False}


def test_a_rooms_threshold_follows_a_dated_move(tmp_path):
    move = f'moves = [{{ node = "hall", room = "Lab", from = {iso(START_MS + HOUR)} }}]\n'
    clinic = Clinic(tmp_path, f'{NODES}{move}{RANGE}room = "Lab"')
    assert "hall" not in on_board(clinic)
    assert not clinic.open(HOUR - 1)
    assert clinic.pipeline.next_due() == START_MS + HOUR
    clinic.open(1)
    assert "hall" in on_board(clinic)


def test_one_slip_in_a_list_is_noticed(tmp_path, hushmote):
    clinic = Clinic(tmp_path, NODES + RANGE + 'nodes = ["fridge1", "frigde2"]')
    problem = 'watches less than it names: nothing named "frigde2" reports a channel "temperature"'
    assert clinic.open(HOUR) == {f'threshold "vaccines" {problem}': True}
    assert problem in hushmote("alerts", "--site", tmp_path)


def test_a_room_that_brings_more_limits_than_a_node_can_judge_is_noticed(tmp_path):
    more = [RANGE.replace("vaccines", name) + 'room = "Lab"\n' for name in "abc"]
    clinic = Clinic(tmp_path, NODES.replace('["fridge1"]', "[]") + "".join(more))
    assert on_board(clinic) == {"lab [north]": 4}
    assert [message.partition(". ")[0] for message in clinic.open()] == [
        'some thresholds will alert late: too many apply to "lab [north]"'
    ]
