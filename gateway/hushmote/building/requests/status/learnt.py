"""What `hushmote train status` has learnt of one application, and the file that a site keeps it in."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hushmote.building.requests.status.columns import Column
from hushmote.errors import UserError
from hushmote.site.folder import write_private
from hushmote_models.status.classifier import Classifier, Term

_LAYOUT = 1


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
