"""An application's status, such as "occupied" or "bad". docs/reference/graph.md has the thresholds."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from hushmote.building.relationships.readings import Reading
from hushmote.building.requests.status.columns import Column
from hushmote.building.requests.status.evaluation import Status, judge
from hushmote.building.requests.status.learnt import Learnt, learnt_file, read_learnt
from hushmote.config.settings import SiteConfig
from hushmote.errors import UserError
from hushmote.store.store import Store

__all__ = ["Status", "Statuses"]


class Statuses:
    """Takes up a new model as soon as `hushmote train status` has put it in place."""

    def __init__(self) -> None:
        self._held: dict[Path, tuple[object, Learnt | None, str]] = {}

    def of(
        self, application: str, readings: Sequence[Reading], config: SiteConfig, store: Store, now_ms: int
    ) -> Status:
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
