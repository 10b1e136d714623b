"""Finds the model to use: the site's own, or else the one that was shipped."""

from pathlib import Path

from hushmote.store.events import Event, EventKind
from hushmote.times import wall_clock_ms
from hushmote_models.model import CARD, Model, UnusableModel, read_model, shipped_folder


def own_folder(site_folder: Path, name: str) -> Path:
    return site_folder / "models" / name


class ModelLoader:
    """Holds one model, and takes up a new one when `hushmote train` has put it in place."""

    def __init__(self, name: str, layout: int) -> None:
        self._name, self._layout = name, layout
        self._model: Model | None = None
        self._stamp: object = self  # equal to no folder's

    def take(self, site_folder: Path | None, now_ms: int | None = None) -> tuple[Model | None, list[Event]]:
        """The model, if any is usable, and an event for each that is not. Events are given once."""
        own = own_folder(site_folder, self._name) if site_folder else None
        try:
            stamp = own and (own, own.stat().st_mtime_ns, (own / CARD).stat().st_mtime_ns)
        except OSError:
            stamp = None
        if stamp == self._stamp:
            return self._model, []

        self._stamp, self._model, problems = stamp, None, []
        train = f"Run `hushmote train {self._name}`, or delete {own}."
        choices = [(own, f"The site's own is not used. {train}")] if own and stamp else []
        for folder, advice in [*choices, (shipped_folder(self._name), "Install Hushmote again.")]:
            try:
                self._model = read_model(folder, self._layout)
                break
            except UnusableModel as problem:
                problems.append(f"the {self._name} model is unusable: {problem}. {advice}")
        at_ms = wall_clock_ms() if now_ms is None else now_ms
        details = {"model": self._name, "working": self._model is not None}
        return self._model, [Event(EventKind.MODEL, at_ms, problem, details=details) for problem in problems]
