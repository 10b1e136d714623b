import os
import sys
from dataclasses import replace
from importlib import import_module

import numpy as np
import pytest

from hushmote.config.settings import Kind, SiteConfig
from hushmote.errors import UserError
from hushmote.series.recording import Points, record_points
from hushmote.site.model_loader import ModelLoader, own_folder
from hushmote.store.store import Store
from hushmote_models.forecast import BIN_MS, DAY, LAYOUT
from hushmote_models.model import CARD, Card, Model, UnusableModel, read_model, shipped_folder
from hushmote_tools.training.model_promotion import Candidate, TooLittleData, install, promote_if_better
from hushmote_tools.training.process import in_subprocess

OLD, NEW = (Model(name, Card(1, "data", "split", {}, {"gain": 2}), b"floats") for name in (b"old", b"new"))


@pytest.mark.parametrize(("error", "winner"), [(0.4, NEW), (0.5, OLD), (0.6, OLD), (np.nan, OLD)])
def test_only_a_better_model_replaces_the_old_and_is_taken_up(tmp_path, error, winner):
    install(OLD, folder := own_folder(tmp_path, "forecast"))
    os.utime(folder, (0, 0))
    shelf = ModelLoader("forecast", 1)
    assert shelf.take(tmp_path) == (OLD, [])
    promote_if_better(
        "forecast", Candidate(NEW, "error", lambda model: error if model is NEW else 0.5), OLD, folder
    )
    assert shelf.take(tmp_path)[0].tflite == winner.tflite
    assert {path.name for path in folder.iterdir()} == set(winner.files())


@pytest.mark.parametrize("name", OLD.files())
@pytest.mark.parametrize("content", [None, b"", b"[1]", b"\xff"])
def test_any_damage_to_a_model_is_noticed(tmp_path, name, content):
    install(OLD, tmp_path)
    (tmp_path / name).unlink()
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(UnusableModel):
        read_model(tmp_path, 1)


def test_with_no_usable_model_there_is_an_event_and_no_model(tmp_path):
    model, events = ModelLoader("forecast", LAYOUT + 1).take(tmp_path, 5)
    assert model is None
    assert [(each.kind, each.details["working"]) for each in events] == [("model", False)]
    assert (shipped_folder("forecast") / CARD).is_file()


def test_the_command_keeps_the_model_of_a_site_with_no_past(tmp_path, hushmote):
    assert "it takes 4 days" in hushmote("train", "forecast", "--site", tmp_path / "site")


def without_jax(report):
    report(0.5)
    sys.modules["jax"] = None
    import_module("hushmote_tools.training.forecast")


def test_a_missing_extra_is_named_and_progress_is_passed_on():
    done = []
    with pytest.raises(UserError, match=r"pip install 'hushmote\[train\]'"):
        in_subprocess(without_jax, done.append)
    assert done == [0.5]


def test_a_site_trains_a_forecaster_on_its_earlier_days_only(monkeypatch):
    site = import_module("hushmote_tools.training.forecast.fitting")
    for name, value in {"_STEPS": 40, "_EXAMPLES": 2000, "_SIMULATED_SITES": 1}.items():
        monkeypatch.setattr(site, name, value)
    store, bins, old = Store.in_memory(), np.arange(5 * DAY), read_model(shipped_folder("forecast"), LAYOUT)
    record_points(store, Points("a", "level", Kind.ANALOGUE, "", (bins + 10**6) * BIN_MS, bins % 17.0))
    record_points(store, Points("a", "level", Kind.ANALOGUE, "", np.array([4 * 10**12]), np.ones(1)))  # 2096
    candidate = site.fit(store, SiteConfig({}), old, lambda done: None)
    assert candidate.model.card.until_ms == (10**6 + 900) * BIN_MS
    assert candidate.error(candidate.model) < candidate.error(old)

    seen_all = replace(old, card=replace(old.card, until_ms=(10**6 + 5 * DAY) * BIN_MS))
    with pytest.raises(TooLittleData):
        site.fit(store, SiteConfig({}), seen_all, lambda done: None)
