import random
import subprocess
import sys

import pytest

from hushmote.building.naming import level_in
from hushmote.building.places import locate
from hushmote.config.parsing import load_config
from hushmote.errors import UserError
from hushmote.times import iso
from tests.gateway.building.sites import FLAT

MOVED = FLAT.replace(', nodes = ["probe"]', "").replace('["desk"]', '["desk", "probe"]')


def rooms_of(home, node, *times):
    places = locate(home.config, home.store)
    return [(room := places.at(node, time_ms).room) and room.name for time_ms in times]


def test_a_nodes_first_room_covers_all_its_past(home):
    place = locate(home.config, home.store).at("probe", -(10**12))
    assert (place.room.name, place.storey.level) == ("kitchen", 1)


def test_an_edit_leaves_the_past_in_the_old_room(home):
    home.edit(MOVED, 5000)
    home.edit(MOVED, 9000)
    assert rooms_of(home, "probe", 4999, 5000) == ["kitchen", "study"]


def test_an_edit_that_no_gateway_has_seen_takes_no_past(home):
    (home.folder / "site.toml").write_text(MOVED)
    places = locate(load_config(home.folder / "site.toml"), home.store, 7000)
    assert [places.at("probe", time_ms).room.name for time_ms in (6999, 7000)] == ["kitchen", "study"]


@pytest.mark.parametrize("moved_ms", [2000, 8000])
def test_a_dated_move_sets_the_time_of_an_edit(home, moved_ms):
    home.edit(MOVED, 5000)
    home.edit(MOVED + f'moves = [{{ node = "probe", room = "study", from = {iso(moved_ms)} }}]', 9000)
    assert rooms_of(home, "probe", moved_ms - 1, moved_ms) == ["kitchen", "study"]


def test_a_move_without_a_date_corrects_a_mistake(home):
    home.edit(MOVED + 'moves = [{ node = "probe", room = "study" }]', 5000)
    assert rooms_of(home, "probe", 0, 6000) == ["study", "study"]


def test_a_renamed_room_keeps_its_past_and_a_removed_one_gives_it_to_no_other(home):
    home.edit(FLAT.replace("kitchen", "galley"), 5000)
    assert rooms_of(home, "probe", 0) == ["galley"]
    home.edit('[building]\nrooms.study = { nodes = ["probe"] }', 6000)
    assert rooms_of(home, "probe", 0, 6000) == ["galley", "study"]


def test_any_run_of_edits_is_remembered(home):
    chance, truth = random.Random(1), {0: "kitchen"}
    for now_ms in range(10, 400, 10):
        room = truth[now_ms] = chance.choice(["hall", "kitchen", "study", None])
        lines = (
            f"rooms.{each}.nodes = {['probe'] * (each == room)}" for each in ("hall", "kitchen", "study")
        )
        home.edit("\n".join(["[building]", *lines]), now_ms)
    assert rooms_of(home, "probe", *truth) == list(truth.values())


def test_a_name_that_starts_with_a_room_is_in_it(home):
    names = {"Kitchen_Humidity": "kitchen", "sensor.hall_door": "hall", "study": "study", "hallmark": None}
    for name in names:
        home.record(name, {0: 1})
    assert {name: rooms_of(home, name, 0)[0] for name in names} == names


def test_distances_are_counted_and_never_guessed(home):
    places = locate(home.config, home.store)
    room = {zone.name: zone for zone in places.plan.zones.values()}
    pairs = [("kitchen", "study"), ("lift", "study"), ("hall", "hall"), ("hall", "shed")]
    found = [(places.hops(room[a], room[b]), places.floors(room[a], room[b])) for a, b in pairs]
    assert found == [(4, 1), (2, None), (0, 0), (None, None)]


@pytest.mark.parametrize(("more", "floors"), [("", 1), ('rooms.c.storey = "Ground"', 2)])
def test_a_building_may_have_no_level_zero(home, more, floors):
    home.edit(f'[building]\nrooms.a.storey = "B1F"\nrooms.b.storey = "1F"\n{more}')
    assert locate(home.config, home.store).plan.floors("urn:hushmote:room:a", "urn:hushmote:room:b") == floors


def test_levels_are_read_from_names():
    levels = {"Level 2": 2, "floor_3": 3, "floor-3": 3, "Level -1": -1, "B2F": -2, "2nd floor": 2, "L4": 4}
    levels |= {"Ground floor": 0, "-1": -1, "Roof": None, "level_1xS3BC": None}
    assert {name: level_in(name) for name in levels} == levels


def test_a_node_in_two_rooms_is_refused(home):
    with pytest.raises(UserError, match=r'line 6.*"probe" is in "kitchen" too'):
        home.edit(FLAT.replace('["desk"]', '["probe"]'))


def test_a_mistyped_neighbour_is_named_and_moves_nobody(home):
    home.edit(MOVED.replace('["kitchen"]', '["kitchn"]'), 5000)
    problem = locate(home.config, home.store).problem
    assert "line 3" in problem
    assert "Did you mean `kitchen`" in problem
    home.edit(FLAT, 6000)
    assert rooms_of(home, "probe", 5500) == ["kitchen"]


def test_the_gateway_needs_no_graph_engine_for_a_flat(home):
    script = f"""
import pathlib, sys
import hushmote.building.sparql.client, hushmote.daemon.gateway
from hushmote.building.files import load_plan
from hushmote.config.parsing import load_config
assert load_plan(load_config(pathlib.Path({str(home.folder / "site.toml")!r}))).zones
assert "pyoxigraph" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)
