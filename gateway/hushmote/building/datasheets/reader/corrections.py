"""The owner's word on one datasheet, which replaces what was read."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from hushmote.building.datasheets.description import KINDS, Fact, Part
from hushmote.building.datasheets.ontology import CONCEPTS, INTERFACES, NETWORKS, QUANTITIES
from hushmote.building.datasheets.reader.document import tidy
from hushmote.building.datasheets.reader.values import plain_numbers, values_in
from hushmote.config.table import suggestion
from hushmote.errors import UserError

NOTHING = "none"
_CHOICES: dict[str, tuple[Part, Collection[str]]] = {
    "kind": (Part.FUNCTION, KINDS),
    "measures": (Part.FUNCTION, QUANTITIES),
    "interface": (Part.INTERFACE, INTERFACES),
    "network": (Part.INTERFACE, NETWORKS),
}
_RANGES = ("supply_voltage", "operating_temperature", "operating_humidity")
_OF_A_QUANTITY = ("measuring_range", "accuracy", "resolution")
FIELDS = ("maker", "model", *_CHOICES, *_RANGES, *(f"QUANTITY.{name}" for name in _OF_A_QUANTITY))


def owners_facts(field: str, value: str) -> list[Fact]:
    """Raises UserError if the value does not suit the field."""
    quantity, _, concept = field.rpartition(".")
    if (f"QUANTITY.{concept}" if quantity else concept) not in FIELDS or quantity not in ("", *QUANTITIES):
        raise UserError(f'"{field}" cannot be set. The fields are {", ".join(FIELDS)}.')
    if value == NOTHING:
        return []
    part, choices = _CHOICES.get(concept) or (Part(CONCEPTS[concept].part), ())
    fact = Fact(concept, part, f"{field}={value}", None, "the owner", quantity=quantity)
    if choices:
        names = [value.lower()] if concept == "kind" else value.lower().replace(",", " ").split()
        for name in names:
            if name not in choices:
                raise UserError(f'{field} cannot be "{name}". {suggestion(name, list(choices))}')
        return [replace(fact, text=name) for name in names]
    if part is Part.IDENTIFICATION:
        return [replace(fact, text=tidy(value))]
    wanted = QUANTITIES[quantity].unit if quantity else CONCEPTS[concept].units[0]
    is_range = concept not in ("accuracy", "resolution")
    if len(found := list(values_in(plain_numbers(tidy(value)), wanted))) == 1:
        low, typical, high, unit = found[0].kept(not is_range)
        has_ends = (low is not None and high is not None) or (concept == "supply_voltage" and typical)
        if wanted in ("", unit) and (has_ends or not is_range):
            return [replace(fact, low=low, typical=typical, high=high, unit=unit)]
    raise UserError(
        f'{field} cannot be "{value}". Write it like "{"2 to 5" if is_range else "0.5"} {wanted}".'
    )


def corrected(facts: Sequence[Fact], corrections: Mapping[str, str]) -> tuple[Fact, ...]:
    replaced = {*corrections, *(["input_voltage"] if "supply_voltage" in corrections else [])}
    kept = [
        fact
        for fact in facts
        if fact.is_absolute_maximum or not {fact.concept, f"{fact.quantity}.{fact.concept}"} & replaced
    ]
    return (*(fact for field, value in corrections.items() for fact in owners_facts(field, value)), *kept)
