"""A file for each kind of radio, with `check(table, config) -> RadioPlan` and the `BOARDS` that have it."""

from dataclasses import dataclass, field
from typing import Any

from hushmote_node.core.frame import MAX_FRAME_SIZE


@dataclass(frozen=True)
class RadioPlan:
    options: dict[str, Any] = field(repr=False)  # for wiring.json; they may hold a password
    frame_size: int = MAX_FRAME_SIZE
    pins: dict[int, str] = field(default_factory=dict)  # with each one's need
