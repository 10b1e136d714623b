"""A channel's live value: the node's latest model, evaluated as time passes."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import orjson

from hushmote_node.core import frame
from hushmote_node.core.predictor import NEVER, next_change, predict
from hushmote_node.core.settings import Settings

FAULTS = {
    frame.NO_READING: "no_reading",
    frame.ABSENT: "absent",
    frame.CHECKSUM: "checksum",
    frame.POWER_UP: "power_up",
    frame.OUT_OF_RANGE: "out_of_range",
    frame.WIRING: "wiring",
}


@dataclass(slots=True)
class LiveModel:
    status: int
    model: tuple[int, int, int]
    origin: int  # the number of the sample that it starts from
    settings: Settings
    trusted: bool = True  # False if the node may have replaced it without our knowing

    def evaluate(self, index: int, node_ms: int) -> tuple[int, int | None]:
        """The counts to publish at this time, and the node time at which they next change.

        A value changes halfway between two samples, which leaves the most room for clock drift.
        """
        period_ms, bound = self.settings.period_s * 1000, self.settings.channels[index].model_bound
        age = max((node_ms + period_ms // 2) // period_ms - self.origin, 0)
        change = next_change(self.model, age, bound)
        change_ms = None if change >= NEVER else (self.origin + change) * period_ms - period_ms // 2
        return predict(self.model, age, bound), change_ms


def models_as_text(models: Mapping[int, LiveModel]) -> str:
    """For the store. They go by channel."""
    rows = [
        (at, it.status, *it.model, it.origin, it.settings.revision, it.trusted) for at, it in models.items()
    ]
    return orjson.dumps(rows).decode()


def read_models(text: str, settings_of: Callable[[int], Settings | None]) -> dict[int, LiveModel]:
    return {
        index: LiveModel(status, (level, reach, pace), origin, settings, trusted)
        for index, status, level, reach, pace, origin, revision, trusted in orjson.loads(text)
        if (settings := settings_of(revision))
    }
