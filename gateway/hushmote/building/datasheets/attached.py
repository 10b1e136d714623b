"""Loads the descriptions that are attached to a site's nodes, and matches them to channels."""

from collections.abc import Mapping
from dataclasses import dataclass

from hushmote.building.datasheets.description import Description
from hushmote.building.datasheets.ontology import MEASURANDS
from hushmote.building.naming import words
from hushmote.config.applications import measure_in
from hushmote.store.descriptions import Descriptions, Plausible
from hushmote.store.store import Store


@dataclass(frozen=True)
class Attached:
    node: str
    attached_ms: int
    description: Description
    plausible: Mapping[str, Plausible]  # by channel


def attached_in(store: Store) -> list[Attached]:
    rows = store.table(Descriptions).attachments()
    fields = {row.description["digest"]: row.description for row in rows}
    sheets = {digest: Description.from_dict(each) for digest, each in fields.items()}
    return [
        Attached(row.node, row.attached_ms, sheets[row.description["digest"]], row.plausible) for row in rows
    ]


def described_quantity(channel: str, description: Description, is_alone: bool = False) -> str:
    """The measured quantity that a channel holds, or empty, as for "battery" or "cpu_temperature"."""
    measures = description.texts("measures")
    if channel in measures:
        return channel
    if (usual := measure_in(channel)) in measures:
        return usual
    if is_alone and len(measures) == 1 and channel.casefold() in ("value", "reading", "level"):
        return measures[0]
    name = words(channel)
    named = (each for each in measures if each not in ("temperature", "humidity", "pressure", "light"))
    is_the_nodes = name.startswith(("battery", "supply"))
    return next((each for each in named if MEASURANDS[each].pattern.search(name) and not is_the_nodes), "")
