"""Which devices should answer a need: of those that may and are related, the nearest."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hushmote.building.relationships.classifier import Judgement, Pairs
from hushmote.building.relationships.features import whereabouts
from hushmote.building.relationships.graph import Numbers, RelationshipGraph, known
from hushmote.building.relationships.rules import Facts, leading
from hushmote.building.requests.request import Need
from hushmote.config.applications import PLACE_SERVICES

_SHORTLIST = 40  # for each service. Those of an application then fit one batch of the network

Judge = Callable[[Pairs], Judgement]


class Choice(NamedTuple):
    device: int
    relationship: str
    confidence: float | None  # of the network, if it named the relationship
    held: tuple[str, ...]
    distance_m: float | None


class Router:
    def __init__(self, social_graph: RelationshipGraph) -> None:
        self.social_graph = social_graph
        offering: dict[tuple[str, str], set[int]] = {}
        for at, profile in enumerate(social_graph.profiles):
            for offer in (*profile.offers, *((service, "") for service in profile.services)):
                offering.setdefault(offer, set()).add(at)
        numbers = np.arange(len(social_graph.profiles))
        self._offering = {offer: np.isin(numbers, list(devices)) for offer, devices in offering.items()}
        self._nobody = np.zeros(len(numbers), bool)
        self._around = whereabouts(social_graph)

    def note_moves(self) -> None:
        self._around = whereabouts(self.social_graph)

    def route(self, requester: int, need: Need, judge: Judge) -> dict[str, Iterator[Choice]]:
        """For each service, the best first. The judge never sees a device that may not answer."""
        social_graph = self.social_graph
        offering = {service: self._who_offers(service, need.application) for service in need.services}
        devices = np.flatnonzero(np.logical_or.reduce(list(offering.values())))
        devices = devices[social_graph.is_open_to(devices, requester)]
        asking = np.full_like(devices, requester)
        held = social_graph.held(asking, devices, facts := social_graph.facts(asking, devices))
        possible = social_graph.possible(asking, devices, facts)

        rough_m = self._around.apart_m(asking, devices, facts)
        order = np.lexsort((rough_m, possible == 0))
        order = order[social_graph.permitted(devices, asking, held)[order]]
        queues = {service: order[offers[devices[order]]] for service, offers in offering.items()}

        short = np.unique(np.concatenate([queue[:_SHORTLIST] for queue in queues.values()]))
        about = Facts._make(column[short] for column in facts)
        judged = judge(
            Pairs(
                social_graph,
                self._around,
                asking[short],
                devices[short],
                about,
                held[short],
                possible[short],
                len(short),
            )
        )
        kinds, confidence, rank_m = leading(held), np.full(len(held), np.nan), facts.distance_m.copy()
        kinds[short], confidence[short], rank_m[short] = judged

        def choices(queue: Numbers) -> Iterator[Choice]:
            queue = queue[kinds[queue] >= 0]
            for at in queue[np.lexsort((kinds[queue], rank_m[queue]))].tolist():
                yield Choice(
                    int(devices[at]),
                    social_graph.rules.names[kinds[at]],
                    None if np.isnan(confidence[at]) else round(float(confidence[at]), 2),
                    social_graph.rules.named(int(held[at])),
                    known(facts.distance_m[at]),
                )

        return {service: choices(queue) for service, queue in queues.items()}

    def _who_offers(self, service: str, application: str) -> NDArray[np.bool_]:
        return self._offering.get((service, "" if service in PLACE_SERVICES else application), self._nobody)
