"""Proposes units, bounds and ranges for a node's channels, and writes accepted ones to site.toml."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from hushmote.building.datasheets.description import Description, Fact, described_quantity
from hushmote.building.datasheets.ontology import MEASURANDS
from hushmote.config.settings import ChannelConfig, Kind, SiteConfig
from hushmote.quantities import QUANTITIES
from hushmote.site.config_editor import Changes, Place
from hushmote.store.descriptions import Plausible
from hushmote.store.store import Store
from hushmote.units import convert, convert_difference

# A datasheet may raise a bound to this many times its quantity's default. A larger figure is more likely
# misread than true, and a bound that is too wide hides real changes.
_MOST_LOOSENING = 4


@dataclass(frozen=True)
class Proposal:
    channel: str
    unit: str
    plausible: Plausible | None
    live: float | None  # bounds are for nodes only
    history: float | None
    explanations: Sequence[str] = ()  # each change, and each figure that is not used, with its source


def proposals(config: SiteConfig, store: Store, node: str, description: Description) -> list[Proposal]:
    if node in config.nodes:
        channels = list(config.nodes[node].channels)
    else:
        stored = {each.channel: each for each in store.series.of_node(node)}
        channels = [ChannelConfig(name, Kind(each.kind), each.unit) for name, each in stored.items()]
    return list(_proposals(channels, description, node in config.nodes))


def coarsest(proposed: Sequence[Proposal]) -> list[Proposal]:
    """Merges proposals for one channel by keeping the wider bounds, as either sensor could be its source."""
    found: dict[str, Proposal] = {}
    for each in proposed:
        first = found.setdefault(each.channel, each)
        if each.unit == first.unit and each.live is not None:
            live, history = max(each.live, first.live or 0), max(each.history or 0, first.history or 0)
            found[each.channel] = replace(first, live=live, history=history)
    return list(found.values())


def for_a_new_node(description: Description) -> list[Proposal]:
    """Proposals for a node that has a channel named after each measured quantity."""
    return list(
        _proposals([ChannelConfig(name) for name in description.texts("measures")], description, False)
    )


def _proposals(
    channels: Sequence[ChannelConfig], description: Description, has_bounds: bool
) -> Iterator[Proposal]:
    for channel in channels:
        quantity = described_quantity(channel.name, description, len(channels) == 1)
        if quantity and channel.kind is Kind.ANALOGUE:
            yield _proposal(channel, quantity, description, has_bounds)


def _proposal(channel: ChannelConfig, quantity: str, description: Description, has_bounds: bool) -> Proposal:
    # A unit that the owner gave stays: changing it would relabel readings, not convert them.
    ranges, explanations = description.about("measuring_range", quantity), []
    unit = channel.unit or MEASURANDS[quantity].unit or next((fact.unit for fact in ranges if fact.unit), "")
    if unit != channel.unit:
        explanations.append(f"unit none -> {unit}, in which {quantity} is kept")
    plausible = None
    for fact in ranges:
        if plausible := _plausible(fact, unit):
            explanations.append(f"plausible {plausible.low:g} to {plausible.high:g} {unit}, {_source(fact)}")
            break
    if not has_bounds:
        return Proposal(channel.name, unit, plausible, None, None, explanations)
    bounds = {"live": channel.live, "history": channel.history}
    for name, concepts in (("history", ["resolution"]), ("live", ["accuracy", "resolution"])):
        figures = [found for each in concepts if (found := _figure(description.about(each, quantity), unit))]
        if not figures or (name == "history" and not channel.history):  # lossless stays lossless
            continue
        (figure, fact), old = max(figures, key=lambda each: each[0]), bounds[name]
        if figure > max(old, widest := _widest_bound(quantity, name, unit)):
            why = (
                f"a datasheet may raise it to {widest:g} at most"
                if widest
                else "set it yourself if you agree"
            )
            explanations.append(f"{name} bound stays {old:g}, not {figure:g} {unit} {_source(fact)}: {why}")
        elif figure > old:
            bounds[name] = figure
            explanations.append(f"{name} bound {old:g} -> {figure:g} {unit}, {_source(fact)}")
    if bounds["history"] > bounds["live"]:
        explanations.append(f"live bound {bounds['live']:g} -> {bounds['history']:g} {unit}, as for history")
    return Proposal(channel.name, unit, plausible, max(bounds.values()), bounds["history"], explanations)


def _widest_bound(quantity: str, name: str, unit: str) -> float:
    """The most that a datasheet may set. It is 0 for a quantity with no default bounds to judge by."""
    known = QUANTITIES.get(quantity)
    if not known or not known.bounds:
        return 0
    return known.convert_difference(_MOST_LOOSENING * known.bounds[name == "history"], "", unit) or 0


def _figure(facts: Sequence[Fact], unit: str) -> tuple[float, Fact] | None:
    """The first accuracy or resolution that converts to the channel's unit. One in bits does not."""
    for fact in facts:
        stated = fact.typical or min(map(abs, fact.numbers), default=0)
        if fact.unit and (figure := convert_difference(abs(stated), fact.unit, unit)):
            return figure, fact
    return None


def _plausible(fact: Fact, unit: str) -> Plausible | None:
    if fact.low is None or fact.high is None:
        return None
    low, high = convert(fact.low, fact.unit, unit), convert(fact.high, fact.unit, unit)
    return Plausible(low, high, unit) if low is not None and high is not None and low < high else None


def _source(fact: Fact) -> str:
    return f'from "{fact.words}" ({f"page {fact.page}" if fact.page else "your correction"})'


def proposed_changes(config: SiteConfig, proposed: Mapping[str, Sequence[Proposal]]) -> Changes:
    """The edits of site.toml that put the proposals into effect."""
    changes: dict[Place, object] = {}
    for node in proposed.keys() & config.nodes.keys():
        now = {channel.name: channel for channel in config.nodes[node].channels}
        for proposal in proposed[node]:
            wanted = {key: getattr(proposal, key) for key in ("unit", "live", "history")}
            if any(value != getattr(now[proposal.channel], key) for key, value in wanted.items()):
                # All three, since a bound that is left out would follow the other. The node's own table
                # takes them, so that others of its template keep theirs.
                place = "nodes", node, "channels", proposal.channel
                changes |= {(*place, key): value for key, value in wanted.items() if value != ""}
    return changes
