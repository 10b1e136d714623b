"""What a datasheet suggests for a node's channels. Nothing changes until the owner accepts it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from hushmote.descriptions.attached import quantity_of
from hushmote.descriptions.description import Description, Fact
from hushmote.descriptions.ontology import QUANTITIES
from hushmote.site.config import ChannelConfig, Kind, SiteConfig
from hushmote.store.descriptions import Plausible
from hushmote.store.store import Store
from hushmote.units import convert, convert_difference


@dataclass(frozen=True)
class Proposal:
    channel: str
    unit: str
    plausible: Plausible | None
    live: float | None  # bounds are for nodes only
    history: float | None


def proposals(config: SiteConfig, store: Store, node: str, description: Description) -> list[Proposal]:
    if node in config.nodes:
        channels = list(config.nodes[node].channels)
    else:
        stored = {each.channel: each for each in store.series.all() if each.node == node}
        channels = [ChannelConfig(name, Kind(each.kind), each.unit) for name, each in stored.items()]
    return list(_proposals(channels, description, node in config.nodes))


def coarsest(proposed: Sequence[Proposal]) -> list[Proposal]:
    """One for each channel, where a node has two sensors that could be behind it."""
    found: dict[str, Proposal] = {}
    for each in proposed:
        first = found.setdefault(each.channel, each)
        if each.unit == first.unit and each.live is not None:
            live, history = max(each.live, first.live or 0), max(each.history or 0, first.history or 0)
            found[each.channel] = replace(first, live=live, history=history)
    return list(found.values())


def for_a_new_node(description: Description) -> list[Proposal]:
    """With a channel named after each quantity."""
    return list(
        _proposals([ChannelConfig(name) for name in description.texts("measures")], description, False)
    )


def _proposals(
    channels: Sequence[ChannelConfig], description: Description, has_bounds: bool
) -> Iterator[Proposal]:
    for channel in channels:
        quantity = quantity_of(channel.name, description, len(channels) == 1)
        if not quantity or channel.kind is not Kind.ANALOGUE:
            continue
        ranges, steps, errors = (
            [fact for fact in description.about(concept, quantity) if fact.numbers]
            for concept in ("measuring_range", "resolution", "accuracy")
        )
        # A unit that the owner gave stays: changing it would relabel readings, not convert them.
        unit = channel.unit or next((fact.unit for fact in ranges if fact.unit), QUANTITIES[quantity].unit)
        live = history = None
        if has_bounds:
            step, error = _difference(steps, unit), _difference(errors, unit)
            history = max(channel.history, step) if channel.history else 0  # lossless stays lossless
            live = max(channel.live, error, step, history)
        yield Proposal(channel.name, unit, _plausible(ranges, unit), live, history)


def _difference(facts: Sequence[Fact], unit: str) -> float:
    """The first that can be had in the channel's unit. A resolution in bits cannot."""
    found = (convert_difference(abs(fact.typical or fact.numbers[0]), fact.unit, unit) for fact in facts)
    return next((number for number in found if number), 0)


def _plausible(ranges: Sequence[Fact], unit: str) -> Plausible | None:
    for fact in ranges:
        if fact.low is not None and fact.high is not None:
            low, high = convert(fact.low, fact.unit, unit), convert(fact.high, fact.unit, unit)
            if low is not None and high is not None and low < high:
                return Plausible(low, high, unit)
    return None
