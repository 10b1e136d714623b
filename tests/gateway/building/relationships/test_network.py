"""The shipped R-ANN, on sites that it was not trained on."""

from random import Random

import numpy as np

from hushmote.building.relationships.classifier import Pairs, by_rules, with_network
from hushmote.building.relationships.features import whereabouts
from hushmote.building.relationships.graph import RelationshipGraph
from hushmote.building.relationships.rules import leading, load_rules
from hushmote_models.model import read_model, shipped_folder
from hushmote_models.rann.network import LAYOUT, NONE, predict
from hushmote_tools.training.rann.examples import BLANKS, with_gaps
from hushmote_tools.training.rann.santander import DAY_S, City, is_held_out
from hushmote_tools.training.rann.small_sites import small_site

MODEL = read_model(shipped_folder("rann"), LAYOUT)


def pairs_of(social_graph, a, b):
    facts = social_graph.facts(a, b)
    bits = social_graph.held(a, b, facts), social_graph.possible(a, b, facts)
    return Pairs(social_graph, whereabouts(social_graph), a, b, facts, *bits)


def test_its_classes_are_the_default_rules():
    assert MODEL.card.settings["classes"] == [NONE, *load_rules(None).names[1:]]


def test_it_names_more_pairs_right_than_the_rules_when_fields_are_missing():
    random, ruled, guessed = Random(99), [], []
    for _ in range(30):
        profiles, plan = small_site(random)
        a, b = np.triu_indices(min(len(profiles), 12), 1)
        gappy = with_gaps(profiles, dict.fromkeys(BLANKS, 1 / 3), random)
        whole, seen = (
            pairs_of(RelationshipGraph(each, load_rules(None), plan=plan), a, b) for each in (profiles, gappy)
        )
        truth = leading(whole.held)
        assert (with_network(MODEL, whole).relationship == truth).all()
        ruled += list(by_rules(seen).relationship == truth)
        guessed += list(with_network(MODEL, seen).relationship == truth)
    assert np.mean(guessed) > np.mean(ruled) + 0.1


def test_alone_it_agrees_with_the_rules_on_owners_that_it_never_saw(shared):
    profiles = City(shared / "data/social_santander").at(9 * DAY_S)
    social_graph = RelationshipGraph(profiles, load_rules(None))
    unseen = np.flatnonzero([is_held_out(profile.owner) for profile in profiles])[::100]
    a, b, bits = map(np.concatenate, zip(*social_graph.close_pairs(unseen), strict=True))
    named = predict(MODEL, pairs_of(social_graph, a, b).rows()).chances.argmax(1)
    assert len(set(leading(bits))) >= 10
    assert np.mean(named == leading(bits)) >= 0.95
