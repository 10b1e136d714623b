"""An application's status, such as "occupied" or "bad". docs/reference/graph.md has the thresholds.

A row gets its status from what `hushmote train status` has learnt, where it has those inputs, and otherwise
from thresholds.
"""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hushmote.building.relationships.readings import Reading
from hushmote.config.applications import StatusRules
from hushmote.config.settings import SiteConfig
from hushmote.errors import UserError
from hushmote.quantities import QUANTITIES
from hushmote.site.folder import write_private
from hushmote_models.status.classifier import Classifier, Term

_LAYOUT = 1

LEARNT, THRESHOLDS, NONE = "learnt", "thresholds", "none"


class Column(NamedTuple):
    """A channel's readings, for one moment or for many."""

    channel: str
    quantity: str  # a key of config.applications.MEASURES, or empty
    unit: str
    values: NDArray[np.float64]  # NaN where there is none

    def in_usual_unit(self) -> "Column":
        """One that states no unit is taken to be in it. One in a unit that is not known stays as it is."""
        quantity = QUANTITIES.get(self.quantity)
        if quantity and quantity.unit and (way := quantity.conversion(self.unit)):
            return self._replace(unit=quantity.unit, values=way.value(self.values).round(9))
        return self


def has_usual_unit(column: Column) -> bool:
    quantity = QUANTITIES.get(column.quantity)
    return not quantity or quantity.unit in ("", column.unit)


class Input(NamedTuple):
    channel: str
    quantity: str  # empty if only its name will do, as for one of several of a quantity
    unit: str

    def among(self, columns: Sequence[Column]) -> Column | None:
        """The first of its name or its quantity, in a unit that does not contradict its own."""
        for column in columns:
            named = column.channel.casefold() == self.channel.casefold()
            alike = self.quantity and column.quantity == self.quantity
            if (named or alike) and (column.unit == self.unit or not (column.unit and self.unit)):
                return column
        return None


@dataclass(frozen=True)
class Learnt:
    label: str  # the column that it was learnt from
    words: tuple[str, ...]
    inputs: tuple[Input, ...]
    classifiers: tuple[Classifier, ...]  # the first that has all its inputs decides

    def table(self, columns: Sequence[Column], rows: int) -> NDArray[np.float64]:
        found = (each.among(columns) for each in self.inputs)
        return np.column_stack([column.values if column else np.full(rows, np.nan) for column in found])

    def channels(self, classifier: Classifier) -> str:
        return " and ".join(self.inputs[column].channel for column in classifier.columns)


def learnt_file(site_folder: Path, application: str) -> Path:
    return site_folder / "models" / "status" / f"{application}.json"


def write_learnt(path: Path, learnt: Learnt) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    text = json.dumps({"layout": _LAYOUT, **asdict(learnt)}, default=np.ndarray.tolist, ensure_ascii=False)
    write_private(path, f"{text}\n".encode())


def read_learnt(path: Path) -> Learnt | None:
    """None if nothing has been learnt."""
    try:
        fields = json.loads(path.read_bytes())
        classifiers = tuple(
            Classifier(
                tuple(Term(it["column"], tuple(it["knots"]), it["spread"]) for it in each["terms"]),
                np.array(each["weights"], float),
                float(each["accuracy"]),
            )
            for each in fields["classifiers"]
        )
        inputs = tuple(Input(*map(str, each)) for each in fields["inputs"])
        learnt = Learnt(str(fields["label"]), tuple(map(str, fields["words"])), inputs, classifiers)
        for each in classifiers:  # so that it fails here, and not in the middle of a request
            each.classify(learnt.table([], 1))
        if fields["layout"] == _LAYOUT and {len(it.weights[0]) + 1 for it in classifiers} == {
            len(learnt.words)
        }:
            return learnt
    except FileNotFoundError:
        return None
    except (OSError, ValueError, LookupError, TypeError):
        pass
    raise UserError(f"{path} is damaged or from another release. Run `hushmote train status`, or delete it.")


class Status(NamedTuple):
    word: str | None
    basis: str
    reason: str


@dataclass
class Judged:
    """Many rows share a status, so each row holds only its number. Number 0 is that there is none."""

    statuses: list[Status]
    numbers: NDArray[np.intp]

    def settle(self, rows: NDArray[np.bool_], status: Status) -> None:
        """Leaves alone the rows that have one."""
        if (rows := rows & (self.numbers == 0)).any():
            self.numbers[rows] = len(self.statuses)
            self.statuses.append(status)


def judge(columns: Sequence[Column], rows: int, thresholds: StatusRules, learnt: Learnt | None) -> Judged:
    """The columns of the best device come first."""
    columns = [column.in_usual_unit() for column in columns]
    wanted = [each.channel for each in learnt.inputs] if learnt else []
    wanted += [scale.quantity for scale in thresholds.scales if scale.limits]
    lack = f"no reading in a known unit of any of: {', '.join(dict.fromkeys(wanted))}"
    judged = Judged([Status(None, NONE, lack)], np.zeros(rows, np.intp))
    if learnt:
        _by_learning(judged, learnt, learnt.table(columns, rows))
    _by_thresholds(judged, thresholds, list(filter(has_usual_unit, columns)))
    return judged


def _by_learning(judged: Judged, learnt: Learnt, table: NDArray[np.float64]) -> None:
    for classifier in learnt.classifiers:
        whole = (judged.numbers == 0) & ~np.isnan(table[:, classifier.columns]).any(axis=1)
        if whole.any():
            reason = f"from {learnt.channels(classifier)}; {classifier.accuracy:.1%} right in validation"
            said = classifier.classify(table)
            for number, word in enumerate(learnt.words):
                judged.settle(whole & (said == number), Status(word, LEARNT, reason))


def _by_thresholds(judged: Judged, thresholds: StatusRules, columns: Sequence[Column]) -> None:
    claims = []
    for scale in thresholds.scales if not judged.numbers.all() else ():
        own = [column for column in columns if column.quantity == scale.quantity and scale.limits]
        for column in own if thresholds.pooled else own[:1]:
            band = np.where(np.isnan(column.values), -1, np.digitize(column.values, scale.limits))
            for at, word in enumerate(scale.words):
                status = Status(
                    word, THRESHOLDS, f"{column.channel} is {_band(scale.limits, at, column.unit)}"
                )
                claims.append(((scale.rank, thresholds.precedence.index(word)), band == at, status))
    for _, rows, status in sorted(claims, key=lambda claim: claim[0]):
        judged.settle(rows, status)


def _band(limits: tuple[float, ...], at: int, unit: str) -> str:
    if limits == (0.5,) and not unit:
        return "on, or above zero" if at else "off, or zero"
    sides = [f"at least {limits[at - 1]:g}"] if at else []
    sides += [f"under {limits[at]:g}"] if at < len(limits) else []
    return f"{' and '.join(sides)} {unit}".strip()


class Statuses:
    """Takes up a new model as soon as `hushmote train status` has put it in place."""

    def __init__(self) -> None:
        self._held: dict[Path, tuple[object, Learnt | None, str]] = {}

    def of(self, application: str, readings: Sequence[Reading], config: SiteConfig) -> Status:
        """From usable readings, those of the best device first."""
        columns = [Column(it.channel, it.quantity, it.unit, np.array([it.value], float)) for it in readings]
        learnt, problem = (
            self._learnt(learnt_file(config.folder, application)) if config.folder else (None, "")
        )
        judged = judge(columns, 1, config.applications[application], learnt)
        status: Status = judged.statuses[judged.numbers[0]]
        return status._replace(reason=status.reason + problem)

    def _learnt(self, path: Path) -> tuple[Learnt | None, str]:
        try:
            stamp = (found := path.stat()).st_mtime_ns, found.st_ino
        except OSError:
            return None, ""
        if path not in self._held or self._held[path][0] != stamp:
            try:
                self._held[path] = stamp, read_learnt(path), ""
            except UserError:  # its message has a path in it, which is not for every requester
                self._held[path] = stamp, None, "; the learnt model is unusable: run `hushmote train status`"
        return self._held[path][1:]
