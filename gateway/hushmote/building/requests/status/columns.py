"""Readings side by side, for one moment or for many, and in the units that thresholds are stated in."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hushmote.quantities import QUANTITIES


class Column(NamedTuple):
    channel: str
    quantity: str  # a key of site.services.MEASURES, or empty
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
