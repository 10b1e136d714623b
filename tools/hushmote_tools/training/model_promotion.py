"""Trains a model, and installs it only if its int8 form beats the old one on data that neither has seen.

Each kind of model is a module here, named as its folder in `hushmote_models`, with:

    LAYOUT: int
    def fit(store, config, old: Model | None, report) -> Candidate    # on a site's own data
    def rebuild(data: Path, report) -> Model                          # the shipped one, from public data
"""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path

from hushmote.config.parsing import load_config
from hushmote.errors import UserError
from hushmote.site.folder import Site, write_private
from hushmote.site.model_loader import ModelLoader, own_folder
from hushmote.store.store import Store
from hushmote_models.model import Model, shipped_folder

Report = Callable[[float], None]  # takes the fraction done


class TooLittleData(UserError):
    """Says how much it would take. The old model stays."""


@dataclass(frozen=True)
class Candidate:
    model: Model
    measure: str  # the name of its error
    error: Callable[[Model], float]  # of any model of the kind, on the later data; lower is better


def train(name: str, site: Site, report: Report) -> str:
    """Returns what came of it."""
    kind = import_module(f"{__package__}.{name}")
    old, _ = ModelLoader(name, kind.LAYOUT).take(site.folder)
    if old and (old.card.until_ms or 0) > time.time() * 1000:  # it learnt from misdated rows
        old = replace(old, card=replace(old.card, until_ms=None))
    with Store.for_reading(site.store_file) as store:
        try:
            candidate = kind.fit(store, load_config(site.config_file), old, report)
        except TooLittleData as reason:
            return f"Kept the {name} model: {reason}"
        return promote_if_better(name, candidate, old, own_folder(site.folder, name))


def promote_if_better(name: str, candidate: Candidate, old: Model | None, folder: Path) -> str:
    new_error = candidate.error(candidate.model)
    old_error = candidate.error(old) if old else float("inf")
    figures = f"{candidate.measure} on later data is {new_error:.3f} for the new one"
    figures += f" and {old_error:.3f} for the old." if old else "."
    if not new_error < old_error:
        return f"Kept the {name} model: {figures}"
    scores = {**candidate.model.card.scores, candidate.measure: round(new_error, 4)}
    if old:
        scores[f"{candidate.measure}, of the model it replaced"] = round(old_error, 4)
    install(replace(candidate.model, card=replace(candidate.model.card, scores=scores)), folder)
    return f"Replaced the {name} model: {figures} Its card is in {folder}."


def rebuild(name: str, data: Path, report: Report) -> str:
    folder = Path(str(shipped_folder(name)))
    install(import_module(f"{__package__}.{name}").rebuild(data, report), folder)
    for path in folder.iterdir():
        path.chmod(0o644)
    return f"Rebuilt the shipped {name} model in {folder}."


def install(model: Model, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for file_name, content in (files := model.files()).items():
        write_private(folder / file_name, content)
    for path in folder.iterdir():
        if path.suffix in (".tflite", ".npz") and path.name not in files:
            path.unlink()
