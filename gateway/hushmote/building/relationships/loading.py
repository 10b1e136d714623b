"""A site's graph at one moment, from its files and its store."""

from collections.abc import Iterable

from hushmote.building.places import Places, locate
from hushmote.building.relationships.graph import RelationshipGraph
from hushmote.building.relationships.positions import tracked
from hushmote.building.relationships.profiles import site_profiles
from hushmote.building.relationships.readings import Readings
from hushmote.building.relationships.rules import load_rules
from hushmote.config.settings import SiteConfig
from hushmote.state.present import State
from hushmote.store.building import Decisions
from hushmote.store.store import Store


def gather(config: SiteConfig, store: Store, now_ms: int, places: Places | None = None) -> RelationshipGraph:
    """Only reads. Raises UserError for a mistake in the site's rules."""
    places = places or locate(config, store, now_ms)
    profiles, decisions = site_profiles(config, store, places, now_ms), store.table(Decisions).all()
    social_graph = RelationshipGraph(
        profiles, load_rules(config.folder), config.profiles, decisions, places.plan
    )
    follow(social_graph, social_graph.numbers, Readings(store, State(now_ms)))
    return social_graph


def follow(social_graph: RelationshipGraph, names: Iterable[str], readings: Readings) -> bool:
    """Moves those that report a position, and says if there were any. One that has gone quiet is lost."""
    any_moved = False
    for name in names:
        if (
            name in social_graph.numbers
            and (profile := social_graph.profiles[social_graph.numbers[name]]).tracked_by
        ):
            found = (readings.of(name, channel) for channel in profile.tracked_by)
            values = [each.value for each in found if each and each.is_usable and each.value is not None]
            level = profile.place.storey.level if profile.place.storey else None
            position = tracked(profile.tracked_by, values[0], values[1], level) if len(values) == 2 else None
            social_graph.move(social_graph.numbers[name], position or profile.position)
            any_moved = True
    return any_moved
