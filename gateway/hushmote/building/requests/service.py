"""Answers requests. It keeps the site's graph until something that it was made from changes."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from itertools import chain, compress, dropwhile, islice
from operator import is_not
from typing import Any

from hushmote.building.files import imported_files, stamps
from hushmote.building.places import locate
from hushmote.building.relationships.agreement import COMPARABLE, HourlyMeans
from hushmote.building.relationships.classifier import by_rules, with_network
from hushmote.building.relationships.graph import RelationshipGraph, follow, gather
from hushmote.building.relationships.profiles import Profile
from hushmote.building.relationships.readings import Reading, Readings
from hushmote.building.relationships.rules import ACCEPTED, load_rules
from hushmote.building.requests.ranking import COMPARED, Question, shortlist
from hushmote.building.requests.request import Need, Request
from hushmote.building.requests.routing import Choice, Judge, Router
from hushmote.building.requests.status import Statuses
from hushmote.config.applications import PLACE_SERVICES
from hushmote.config.settings import SiteConfig
from hushmote.errors import UserError
from hushmote.quantities import Quantity
from hushmote.series.reader import ALWAYS
from hushmote.site.model_loader import ModelLoader
from hushmote.state.present import Source, State
from hushmote.store.building import Decisions
from hushmote.store.store import Store
from hushmote.times import iso
from hushmote_models import routing
from hushmote_models.model import Model, UnusableModel, read_model, shipped_folder
from hushmote_models.rann.network import LAYOUT

log = logging.getLogger(__name__)

_MOST_TRIED = 500  # devices with nothing to say that are passed over, for one service


class RequestService:
    def __init__(self) -> None:
        self._followed: list[Source | None] = []  # what each tracked device's position was read from
        self._tracked: list[str] = []
        self._router: Router | None = None
        self._config: SiteConfig | None = None
        self._stamp: object = None
        self._moves_ms = ALWAYS  # the declared moves on either side of the graph's moment
        self._judge: Judge | None = None
        self._routing = ModelLoader("routing", routing.LAYOUT)
        self._means = HourlyMeans()
        self._statuses = Statuses()

    def social_graph(self, config: SiteConfig, store: Store, state: State) -> RelationshipGraph:
        return self._current(config, store, state).social_graph

    def answer(self, request: Request, config: SiteConfig, store: Store, state: State) -> dict[str, Any]:
        """As JSON values. Nothing in it, or in an error, betrays a device that may not answer."""
        router = self._current(config, store, state)
        now_ms = state.now_ms
        social_graph, need = router.social_graph, request.need
        if (requester := social_graph.numbers.get(request.requester)) is None:
            advice = "A phone or other device that sends no readings needs a table under [profiles.devices]."
            raise UserError(f'the site has no device "{request.requester}". {advice}')
        self._judge = self._judge or _best_judge()
        model, problems = self._routing.take(config.folder, now_ms)
        for problem in problems:
            log.error("%s", problem.message)
        said = _Said(Readings(store, state), social_graph, need)
        ranker = model and _Ranker(model, self._means, said, social_graph, requester, config, store, now_ms)

        chosen: dict[Choice, list[str]] = {}
        for service, choices in router.route(requester, need, self._judge).items():
            tried: Iterator[Choice] = islice(choices, _MOST_TRIED)
            if ranker and service in COMPARABLE:
                tried = ranker.ranked(tried, COMPARABLE[service])
            able = (each for each in tried if said.can_give(each.device, service))
            for choice in islice(able, request.count):
                chosen.setdefault(choice, []).append(service)
        devices = [said.entry(choice, services) for choice, services in chosen.items()]

        first = next(iter(chosen), None)
        application = need.application or (first and _application(social_graph.profiles[first.device], need))
        usable = [each for choice in chosen for each in said.all_of(choice.device) if each.is_usable]
        status = self._statuses.of(application, usable, config) if application else None
        unmet = f"no related device that may answer {request.requester} can give {need.name} at this time"
        return {
            "id": request.id,
            "requester": request.requester,
            "need": need.name,
            "time": iso(now_ms),
            "relationship": first and first.relationship,
            "service": chosen[first][0] if first else None,
            "application": application or None,
            "devices": devices,
            "status": status and status._asdict(),
            "unmet": None if first else unmet,
        }

    def _current(self, config: SiteConfig, store: Store, state: State) -> Router:
        now_ms, files = state.now_ms, stamps(imported_files(config.folder))
        stamp = load_rules(config.folder), files, store.table(Decisions).stamp()
        unmoved = self._moves_ms[0] <= now_ms < self._moves_ms[1]
        if not (self._router and config is self._config and stamp == self._stamp and unmoved):
            places = locate(config, store, now_ms)
            self._router = Router(gather(config, store, now_ms, places))
            self._config, self._stamp, self._means = config, stamp, HourlyMeans()
            times = [*ALWAYS, *(each.from_ms for stays in places.arrivals.values() for each in stays)]
            self._moves_ms = max(at for at in times if at <= now_ms), min(at for at in times if at > now_ms)
            self._tracked = [each.name for each in self._router.social_graph.profiles if each.tracked_by]
            self._followed = [None] * len(self._tracked)
        before, self._followed = self._followed, list(map(state.sources.get, self._tracked))
        moved = compress(self._tracked, map(is_not, before, self._followed))
        if follow(self._router.social_graph, moved, Readings(store, state)):
            self._router.note_moves()
        return self._router


class _Said:
    """What the devices have to say to one request. Each is read once."""

    def __init__(self, readings: Readings, social_graph: RelationshipGraph, need: Need) -> None:
        self._readings, self._social_graph, self._need = readings, social_graph, need
        self._read: dict[tuple[int, str], Reading | None] = {}
        self._errors: dict[tuple[str, str], float] = {}  # by node and channel, in the reading's unit

    def value(self, device: int, quantity: Quantity) -> float | None:
        """In the quantity's own unit."""
        reading = self._comparable(device, quantity)
        return quantity.convert(reading.value or 0, reading.unit) if reading else None

    def expect_error(self, device: int, quantity: Quantity, error: float) -> None:
        if reading := self._comparable(device, quantity):
            in_its_unit = quantity.convert_difference(error, quantity.unit, reading.unit)
            self._errors[reading.node, reading.channel] = float(f"{in_its_unit:.2g}")

    def _comparable(self, device: int, quantity: Quantity) -> Reading | None:
        readings = (each for each in self._of(device, [quantity.service]) if each.quantity == quantity.name)
        return next((each for each in readings if each.is_usable and quantity.conversion(each.unit)), None)

    def can_give(self, device: int, service: str) -> bool:
        if service in PLACE_SERVICES:
            return service != "location" or bool(self._location(device))
        return any(reading.is_usable for reading in self._of(device, [service]))

    def all_of(self, device: int) -> list[Reading]:
        profile = self._social_graph.profiles[device]
        return self._channels(device, [each for each in profile.channels if each not in profile.tracked_by])

    def entry(self, choice: Choice, services: list[str]) -> dict[str, Any]:
        profile = self._social_graph.profiles[choice.device]
        ruled = "owner" if choice.relationship == ACCEPTED else "rules"
        readings = [
            {"channel": it.channel, "quantity": it.quantity, "value": it.value, "unit": it.unit}
            | {"time": iso(it.time_ms), "status": it.status}
            | {"expected_error": self._errors.get((it.node, it.channel))}
            for it in self._of(choice.device, services)
        ]
        return {
            "name": profile.name,
            "services": services,
            "relationship": choice.relationship,
            "basis": ruled if choice.confidence is None else "network",
            "confidence": choice.confidence,
            "relationships": list(choice.held),
            "distance_m": choice.distance_m,
            "location": self._location(choice.device) or None,
            "landmark": profile.landmark or None,
            "poi": profile.poi or None,
            "readings": readings,
        }

    def _location(self, device: int) -> dict[str, Any]:
        place, position = self._social_graph.profiles[device].place, self._social_graph.position(device)
        zones = {key: zone.name for key, zone in (("room", place.room), ("storey", place.storey)) if zone}
        return {**zones, **(position.shown() if position else {})}

    def _of(self, device: int, services: list[str]) -> list[Reading]:
        profile = self._social_graph.profiles[device]
        wanted = [
            channel
            for channel in profile.channels
            if any(
                it in services and self._need.application in ("", of) for it, of in profile.offers_of(channel)
            )
        ]
        return self._channels(device, wanted)

    def _channels(self, device: int, channels: list[str]) -> list[Reading]:
        profile = self._social_graph.profiles[device]
        for channel in channels:
            if (device, channel) not in self._read:
                self._read[device, channel] = self._readings.of(
                    profile.name, channel, profile.channels[channel]
                )
        return [reading for channel in channels if (reading := self._read[device, channel])]


@dataclass(frozen=True)
class _Ranker:
    """Gathers the routing network's evidence for one request."""

    model: Model
    means: HourlyMeans
    said: _Said
    graph: RelationshipGraph
    requester: int
    config: SiteConfig
    store: Store
    now_ms: int

    def ranked(self, choices: Iterator[Choice], quantity: Quantity) -> Iterator[Choice]:
        """Those that the network has ranked, and then the rest in the rules' order."""
        said, profiles = self.said, self.graph.profiles
        first = list(
            islice(dropwhile(lambda it: not said.can_give(it.device, quantity.service), choices), COMPARED)
        )
        # If the rules' choice cannot be compared, as a lamp's state cannot with a light level, it stands.
        if not first or said.value(first[0].device, quantity) is None:
            return chain(first, choices)
        others = [profiles[choice.device] for choice in first]
        past = self.means.agreement(self.store, profiles[self.requester], others, quantity, self.now_ms)
        local = datetime.fromtimestamp(self.now_ms / 1000, self.config.time_zone)
        question = Question(self.graph, self.requester, quantity, local.hour + local.minute / 60, first, past)
        candidates = shortlist(question, lambda device: said.value(device, quantity))
        errors = dict(candidates.ranked(self.model)) if candidates else {}
        for choice, error in errors.items():
            said.expect_error(choice.device, quantity, error)
        return chain(errors, (choice for choice in first if choice not in errors), choices)


def _application(profile: Profile, need: Need) -> str:
    """For a need that names only a service: what the device that answers is there for."""
    offers = (offer for channel in profile.channels for offer in profile.offers_of(channel))
    return next((of for service, of in offers if need.name in (service, *PLACE_SERVICES)), "")


def _best_judge() -> Judge:
    try:
        return partial(with_network, read_model(shipped_folder("rann"), LAYOUT))
    except UnusableModel as problem:
        log.error("the R-ANN is unusable, so the rules answer alone: %s. Install Hushmote again.", problem)
        return by_rules
