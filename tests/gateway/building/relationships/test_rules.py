"""The rules, and who may answer whom."""

import math
from dataclasses import replace
from functools import partial
from itertools import permutations
from random import Random

import numpy as np
import pytest

from hushmote.building.relationships.classifier import Judgement, with_network
from hushmote.building.relationships.graph import RelationshipGraph
from hushmote.building.relationships.positions import Position, on_globe
from hushmote.building.relationships.profiles import Profile
from hushmote.building.relationships.rules import FILE, load_rules
from hushmote.building.requests.request import need_of
from hushmote.building.requests.routing import Router
from hushmote.config.profiles import ProfilesConfig
from hushmote.errors import UserError
from hushmote.store.building import Verdict
from hushmote_models.model import read_model, shipped_folder
from hushmote_models.rann.network import LAYOUT
from hushmote_tools.training.rann.examples import OWNERLESS, with_gaps
from hushmote_tools.training.rann.small_sites import small_site

ANA = Profile("a", "phone", "acme", "ana", False, ("wifi", "zigbee"), Position(0.1, 0))


def pair(apart_m, a=ANA, rules=None, trusts=None, verdict=None, **other):
    b = replace(ANA, **{"name": "b", "owner": "ben", "position": Position(0.1 + apart_m, 0), **other})
    decisions = {("a", "b"): verdict} if verdict else {}
    return RelationshipGraph(
        [a, b], rules or load_rules(None), ProfilesConfig(trusts=trusts or {}), decisions
    )


@pytest.mark.parametrize(
    ("kind", "other", "inside_m", "outside_m"),
    [
        ("stranger", {"type": "x", "brand": "x", "public": True, "protocols": ("zigbee",)}, [0, 15], [15.01]),
        ("service", {"brand": "x", "public": True}, [0, 15], [15.01]),
        ("guardian", {"type": "x", "brand": "x"}, [50.01, 99.99], [50, 100]),
        ("co_work", {"type": "x", "brand": "x"}, [0, 9.99], [10]),
        ("co_location", {"brand": "x"}, [10.01, 49.99], [10, 50]),
        ("parent", {}, [0, 399.99], [400]),
        ("guest", {"brand": "x"}, [0, 9.99], [10]),
        ("sibling", {"type": "x", "brand": "x"}, [10, 49.99], [50]),
        ("social", {"type": "x", "brand": "x", "public": True}, [20.01, 49.99], [20, 50]),
        ("ownership", {"type": "x"}, [0, 19.99], [20]),
    ],
)
def test_each_of_the_papers_rules_leads_up_to_its_limits(kind, other, inside_m, outside_m):
    assert {pair(apart_m, **other).between("a", "b")[0] for apart_m in inside_m} == {kind}
    assert not any(kind in pair(apart_m, **other).between("b", "a") for apart_m in outside_m)
    assert kind not in pair(inside_m[0], **other | {"protocols": ("lora",)}).between("a", "b")


def test_a_pair_holds_every_rule_that_it_meets():
    held = pair(5, type="x", brand="x", owner="ana").between("a", "b")
    assert held == ("co_work", "sibling", "neighbour", "household")


def test_two_public_devices_are_related_and_answer_each_other():
    social_graph = pair(200, replace(ANA, public=True), public=True)
    assert social_graph.between("a", "b") == ("civic",)
    assert social_graph.may_answer("a", "b")


def test_trust_goes_one_way_and_needs_a_relationship():
    assert pair(5).between("a", "b")
    assert not pair(5).may_answer("a", "b")
    near, far = (pair(apart_m, trusts={"ana": ("ben",)}) for apart_m in (5, 500))
    assert (near.may_answer("a", "b"), near.may_answer("b", "a"), far.may_answer("a", "b")) == (
        True,
        False,
        False,
    )


def test_a_private_device_answers_neither_a_public_one_nor_for_an_unknown_owner():
    assert not pair(5, owner="ana", public=True).may_answer("a", "b")
    assert not pair(5, replace(ANA, owner=""), owner="").may_answer("a", "b")


@pytest.mark.parametrize(
    ("verdict", "other", "held", "answers"),
    [
        (Verdict.ACCEPTED, {"position": None}, ("accepted",), True),
        (Verdict.REJECTED, {"owner": "ana"}, ("household",), True),
        (Verdict.REJECTED, {}, (), False),
        (Verdict.BLOCKED, {"owner": "ana"}, (), False),
        (Verdict.BLOCKED, {"public": True}, (), False),
    ],
)
def test_the_owners_word_overrules_the_rules(verdict, other, held, answers):
    social_graph = pair(5, verdict=verdict, **other)
    assert social_graph.between("a", "b") == social_graph.between("b", "a") == held
    assert social_graph.may_answer("b", "a") == answers


def test_no_rule_makes_a_private_device_answer_a_stranger(tmp_path):
    (tmp_path / FILE).write_text("[everybody]\nshares = true\n")
    social_graph = pair(5, rules=load_rules(tmp_path))
    assert social_graph.between("a", "b") == ("everybody",)
    assert not social_graph.may_answer("a", "b")


def test_a_site_with_an_empty_file_has_no_rules(tmp_path):
    (tmp_path / FILE).write_text("")
    assert pair(5, rules=load_rules(tmp_path), owner="ana").between("a", "b") == ()


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("[near]\n\nwithin = 5", r"line 3: near.within: no such setting. Did you mean `within_m`"),
        ('[near]\nprotocols = ["Wi-Fi", "zigby"]', "Did you mean `zigbee`"),
        ("[near]\nover_m = 5\nunder_m = 5", "no distance meets"),
        ("[accepted]", "kept for the owner's decisions"),
        ("".join(f"[r{at}]\n" for at in range(61)), "limit of 60"),
    ],
)
def test_a_mistake_in_the_rules_is_pointed_at(tmp_path, text, problem):
    (tmp_path / FILE).write_text(text)
    with pytest.raises(UserError, match=problem):
        load_rules(tmp_path)


def test_distance_on_the_globe_holds_across_the_date_line_and_is_unknown_to_a_plan():
    west = replace(ANA, position=on_globe(60, 179.999))
    (related,) = pair(0, west, position=on_globe(60, -179.999)).related("a")
    assert related.distance_m == pytest.approx(math.radians(0.002) * 6_371_000 / 2, abs=0.1)
    assert pair(0, west, owner="ana").related("a") == [("b", ("household",), None)]


def random_societies(seed):
    """The same site whole, and with gaps."""
    random = Random(seed)
    profiles, plan = small_site(random)
    profiles = profiles[:14]
    names = [profile.name for profile in profiles]
    decisions = {tuple(sorted(random.sample(names, 2))): verdict for verdict in Verdict}
    declared = ProfilesConfig(trusts={"owner 0": ("owner 1",)})
    gappy = with_gaps(profiles, dict.fromkeys(OWNERLESS, 0.25), random, OWNERLESS)
    return [
        RelationshipGraph(each, load_rules(None), declared, decisions, plan) for each in (profiles, gappy)
    ], decisions


@pytest.mark.parametrize("seed", range(12))
def test_a_missing_field_never_adds_a_relationship_or_grants_access(seed):
    (whole, gappy), _ = random_societies(seed)
    for a, b in permutations(whole.numbers, 2):
        assert set(gappy.between(a, b)) <= set(whole.between(a, b))
        assert whole.may_answer(a, b) or not gappy.may_answer(a, b)


@pytest.mark.parametrize("seed", range(12))
def test_the_listed_pairs_are_all_the_close_ones(seed):
    (_, social_graph), _ = random_societies(seed)
    listed = {(one, other) for a, b, _ in social_graph.close_pairs() for one, other in zip(a, b, strict=True)}
    close = {
        (social_graph.numbers[name], social_graph.numbers[each.other])
        for name in social_graph.numbers
        for each in social_graph.related(name)
        if each.kinds != ("household",)
    }
    assert listed == close


@pytest.mark.parametrize("seed", range(30))
def test_a_widening_search_finds_the_same_partners_as_measuring_every_pair(seed):
    random = Random(seed)
    profiles, plan = small_site(random)
    profiles = [replace(each, position=None) if random.random() < seed % 3 / 2 else each for each in profiles]
    accepted = {tuple(sorted(each.name for each in random.sample(profiles, 2))): Verdict.ACCEPTED}
    declared, most = ProfilesConfig(room_m=random.choice([0.3, 1.1, 5, 500])), random.choice([1, 3, 16])
    searched, whole = (RelationshipGraph(profiles, load_rules(None), declared, accepted, plan) for _ in "ab")
    found = {each.name: [] for each in profiles}
    for a, b, _ in searched.nearest_pairs(most):
        for one, other in zip(a, b, strict=True):
            found[profiles[one].name].append(profiles[other].name)
    for name, partners in found.items():
        close = [each for each in whole.related(name) if each.kinds != ("household",)]
        close.sort(key=lambda each: each.kinds[0] != "accepted")
        assert partners == [each.other for each in close[:most]]


@pytest.mark.parametrize("seed", range(12))
def test_whatever_a_judge_says_only_those_that_may_answer_are_offered(seed):
    def eager(pairs):
        return Judgement(np.ones(len(pairs.held), int), *np.ones((2, len(pairs.held))))

    (_, social_graph), decisions = random_societies(seed)
    router, network = Router(social_graph), partial(with_network, read_model(shipped_folder("rann"), LAYOUT))
    for at, asking in enumerate(social_graph.profiles):
        offered = [
            {
                social_graph.profiles[each.device].name
                for each in router.route(at, need_of("light"), judge)["light"]
            }
            for judge in (eager, network)
        ]
        lights = [each for each in social_graph.profiles if "light" in each.services]
        assert (
            offered[1]
            <= offered[0]
            == {it.name for it in lights if social_graph.may_answer(it.name, asking.name)}
        )
        for each in lights:
            known = each.owner and (
                each.owner == asking.owner or (each.owner, asking.owner) == ("owner 0", "owner 1")
            )
            accepted = decisions.get(tuple(sorted((each.name, asking.name)))) is Verdict.ACCEPTED
            assert each.public or known or accepted or each.name not in offered[0]
