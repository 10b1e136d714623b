"""`hushmote ask` and the graph, on a site that has only a recording."""

import json

import pytest

from hushmote.actions.building import relate
from hushmote.daemon.session import session
from hushmote.errors import UserError
from hushmote.site.folder import Site

SITE = """
[building]
rooms.lab = { nodes = ["desk", "shelf"] }
rooms.store = {}
[profiles.devices.visitor]
owner = "ben"
"""


@pytest.fixture
def site(tmp_path, hushmote):
    site = Site(tmp_path / "site").ensure()
    site.config_file.write_text(SITE)
    rows = [f"2020-01-01T09:00Z,{node},co2,{ppm},ppm" for node, ppm in (("desk", 500), ("shelf", 2600))]
    (file := tmp_path / "lab.csv").write_text("\n".join(["time,node,channel,value,unit", *rows]))
    hushmote("import", file, "--site", site.folder)
    return site


def test_it_answers_from_history_and_lists_relationships(site, hushmote):
    told = hushmote("ask", "desk", "air", "quality", "--at", "2020-01-01T09:30", "--site", site.folder)
    assert told.startswith("air_quality: bad (thresholds)")
    assert "co2 2600 ppm (recorded, 2020-01-01T09:00:00Z)" in told
    assert hushmote("ask", "desk", "co2", "--site", site.folder).startswith("No answer")
    assert "roommate, neighbour, household" in hushmote("ask", "desk", "--site", site.folder)
    assert "Did you mean `desk`" in hushmote("ask", "dsk", "--site", site.folder, fails=True)


def test_copied_rules_are_the_defaults_and_are_never_overwritten(site, hushmote):
    before = hushmote("ask", "desk", "--json", "--site", site.folder)
    hushmote("ask", "--copy-rules", "--site", site.folder)
    assert hushmote("ask", "desk", "--json", "--site", site.folder) == before
    assert "there already" in hushmote("ask", "--copy-rules", "--site", site.folder, fails=True)


def test_the_owners_decision_is_kept_until_it_is_forgotten(site, hushmote):
    def related():
        return json.loads(hushmote("ask", "visitor", "--json", "--site", site.folder))["related"]

    with session(site) as call:
        call(relate, one="visitor", other="desk", verdict="accepted")
        assert [(each["name"], each["may_answer"]) for each in related()] == [("desk", True)]
        call(relate, one="desk", other="visitor", verdict="forgotten")
        assert related() == []
        with pytest.raises(UserError, match="Did you mean `shelf`"):
            call(relate, one="desk", other="shelv", verdict="accepted")


def test_the_graph_follows_a_move(site):
    from hushmote.building.graph import Graph
    from hushmote.building.namespaces import PREFIXES
    from hushmote.building.snapshot import take_snapshot
    from hushmote.store.store import Store
    from hushmote.times import parse_iso

    move = 'moves = [{ node = "shelf", room = "store", from = 2021-01-01 }]\n'
    site.config_file.write_text(SITE.replace("[building]\n", f"[building]\n{move}"))
    query = """ASK { node:desk hm:relatedTo ?it ; leading:roommate ?it ; relationship:neighbour ?it ;
        hm:mayAnswer ?it . ?it hm:service "co2" ; hm:owner "site" ; hm:public false }"""
    graph = Graph()
    with Store.for_reading(site.store_file) as store:
        moments = (take_snapshot(site.folder, store, parse_iso(day)) for day in ("2020-12-31", "2021-01-01"))
        assert [bool(graph.as_of(each).query(query, prefixes=PREFIXES)) for each in moments] == [True, False]
