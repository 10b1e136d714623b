"""Relationship rules, applied to many pairs at once. A set of relationships is a bit for each."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from importlib.resources import as_file, files
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hushmote.building.files import Stamps, stamps
from hushmote.config.profiles import PROTOCOLS, choices
from hushmote.config.table import Table, read_toml
from hushmote.names import name_problem

FILE = "relationships.toml"
DEFAULTS = files(__package__) / "default_rules.toml"
ACCEPTED = "accepted"  # the relationship that the owner gives a pair. It is bit 0, so it leads
MAX_RULES = 60

DIFFERENT, SAME, UNKNOWN = range(3)
_LIKENESS = ("different", "same")
_BETWEEN = ("private", "mixed", "public")  # by how many of the two are public
_COMPARED = ("type", "brand", "owner", "room")
UNKNOWN_PROTOCOLS = 1 << len(PROTOCOLS)

Bits = NDArray[np.int64]
Codes = NDArray[np.uint8]


class Facts(NamedTuple):
    """What the rules ask of pairs of devices."""

    type: Codes  # DIFFERENT, SAME or UNKNOWN, as are the next three
    brand: Codes
    owner: Codes
    room: Codes
    publics: Codes
    protocols: Codes  # a bit for each that both speak; with UNKNOWN_PROTOCOLS, that both may speak
    distance_m: NDArray[np.float64]  # NaN if unknown


@dataclass(frozen=True)
class Rule:
    name: str
    likeness: tuple[int | None, ...]  # for each of _COMPARED
    publics: int | None
    protocols: int  # 0 for any
    least_m: float
    most_m: float  # both included
    shares: bool

    @property
    def needs_one_room(self) -> bool:
        return self.likeness[_COMPARED.index("room")] == SAME

    @property
    def is_close(self) -> bool:
        """Any other rule holds across the whole site, so its pairs are too many to list."""
        return self.needs_one_room or self.most_m < math.inf

    def spans(self, distance_m: float) -> bool:
        return self.least_m <= distance_m <= self.most_m


class Rules:
    """Each fact indexes a table of the rules that it allows, so more rules cost no more time."""

    def __init__(self, rules: Sequence[Rule]) -> None:
        self._rules = rules
        self.names = (ACCEPTED, *(rule.name for rule in rules))
        self.sharing = self._bits(lambda rule: rule.shares)
        self.close = self._bits(lambda rule: rule.is_close) | 1
        self.reach_m = max((rule.most_m for rule in rules if rule.most_m < math.inf), default=0)
        starts = {edge for rule in rules for edge in (rule.least_m, math.nextafter(rule.most_m, math.inf))}
        self._edges_m = np.array([*sorted({0, *starts} - {math.inf}), math.nan])  # NaN sorts last
        self._certain, self._possible = self._tables(False), self._tables(True)

    def certain(self, facts: Facts) -> Bits:
        """The rules that hold, whatever the fields that are missing."""
        return self._look_up(self._certain, facts)

    def possible(self, facts: Facts) -> Bits:
        """The rules that nothing known speaks against."""
        return self._look_up(self._possible, facts)

    def named(self, bits: int) -> tuple[str, ...]:
        return tuple(name for at, name in enumerate(self.names) if bits >> at & 1)

    def _look_up(self, tables: list[Bits], facts: Facts) -> Bits:
        bits: Bits = tables[-1][np.searchsorted(self._edges_m, facts.distance_m, "right") - 1]
        for table, codes in zip(tables[:-1], facts[:-1], strict=True):
            bits &= table.take(codes)
        return bits

    def _tables(self, hopeful: bool) -> list[Bits]:
        def table(values: Sequence[float], allows: Callable[..., bool], *more: int) -> Bits:
            rows = [[allows(rule, value, *more) for rule in self._rules] for value in values]
            return np.array(rows, np.int64) @ (2 << np.arange(len(self._rules)))

        def alike(rule: Rule, code: int, at: int) -> bool:
            return rule.likeness[at] in (None, code) or (hopeful and code == UNKNOWN)

        def speaks(rule: Rule, code: int) -> bool:
            return not rule.protocols or bool(rule.protocols & code and (hopeful or code < UNKNOWN_PROTOCOLS))

        def reaches(rule: Rule, distance_m: float) -> bool:
            if math.isnan(distance_m):
                return hopeful or (rule.least_m, rule.most_m) == (0, math.inf)
            return rule.spans(distance_m)

        return [
            *(table(range(3), alike, at) for at in range(len(_COMPARED))),
            table(range(3), lambda rule, count: rule.publics in (None, count)),
            table(range(2 * UNKNOWN_PROTOCOLS), speaks),
            table(self._edges_m.tolist(), reaches),
        ]

    def _bits(self, chosen: Callable[[Rule], bool]) -> int:
        return sum(2 << at for at, rule in enumerate(self._rules) if chosen(rule))


def leading(bits: Bits) -> NDArray[np.int64]:
    """The number of the first relationship in each set, or -1 for none."""
    return np.asarray(np.frexp(bits & -bits)[1] - 1, np.int64)


def protocol_bits(protocols: Sequence[str]) -> int:
    return sum(1 << at for at, name in enumerate(PROTOCOLS) if name in protocols)


def load_rules(site_folder: Path | None) -> Rules:
    """The same object until the file changes. A mistake raises: the defaults might grant more."""
    own = site_folder and site_folder / FILE
    return _loaded(stamps([own]) if own and own.exists() else ())


@lru_cache(maxsize=2)
def _loaded(own: Stamps) -> Rules:
    with as_file(DEFAULTS) as defaults:
        root = read_toml(own[0][0] if own else defaults)
    if len(names := root.names()) > MAX_RULES:
        root.fail(names[MAX_RULES], f"there are more rules than the limit of {MAX_RULES}")
    return Rules([_rule(name, root.table(name)) for name in names])


def _rule(name: str, table: Table) -> Rule:
    if problem := "this name is kept for the owner's decisions" if name == ACCEPTED else name_problem(name):
        table.fail(None, problem)
    table.allow(*_COMPARED, "between", "protocols", "over_m", "under_m", "within_m", "shares")
    least_m = math.nextafter(table.number("over_m", 0), math.inf) if "over_m" in table else 0
    most_m = min(
        math.nextafter(table.number("under_m", 0), -1) if "under_m" in table else math.inf,
        table.number("within_m", 0) if "within_m" in table else math.inf,
    )
    if least_m > most_m:
        table.fail(None, "no distance meets this rule. `over_m` must be less than `under_m` or `within_m`")
    return Rule(
        name,
        tuple(_LIKENESS.index(table.choice(key, _LIKENESS)) if key in table else None for key in _COMPARED),
        _BETWEEN.index(table.choice("between", _BETWEEN)) if "between" in table else None,
        protocol_bits(choices(table, "protocols", PROTOCOLS)),
        least_m,
        most_m,
        table.flag("shares", False),
    )
