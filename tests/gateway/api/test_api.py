import asyncio
from datetime import datetime, timedelta, timezone

import numpy as np
import pytest

import hushmote
from tests.end_to_end.rig import Rig, until

TIMES = np.arange("2027-03-01T00:00", "2027-03-01T00:03", dtype="datetime64[m]")


@pytest.fixture
def site(tmp_path):
    site = hushmote.open_site(tmp_path / "site", create=True)
    for name, header, rows in (
        ("old", "temperature (°F)", "2027-03-01T00:00Z,32\n2027-03-01T00:01Z,\n2027-03-01T00:02Z,50\n"),
        ("new", "temperature (°C)", "2027-03-01T00:03Z,20\n"),
    ):
        (path := tmp_path / f"{name}.csv").write_text(f"time,{header}\n{rows}", encoding="utf-8")
        site.import_files(path, node="shed")
    return site


def test_history_is_in_one_unit_whatever_it_was_stored_in(site):
    history = site.history("shed", "temperature")
    assert history.unit == "°C"
    np.testing.assert_allclose(history.value, [0, np.nan, 10, 20], atol=1e-9)
    assert history.quality.tolist() == ["good", "gap", "good", "good"]
    assert site.history("shed", "temperature", unit="K").value[-1] == pytest.approx(293.15)
    with pytest.raises(hushmote.UserError, match="do not convert"):
        site.history("shed", "temperature", unit="ppm")


@pytest.mark.parametrize(
    "start",
    ["2027-03-01T00:02", TIMES[2], datetime(2027, 3, 1, 1, 2, tzinfo=timezone(timedelta(hours=1)))],
)
def test_any_spelling_of_a_time_gives_the_same_range(site, start):
    assert len(site.history("shed", "temperature", start)) == 2


def test_mistakes_are_user_errors(site, tmp_path):
    assert len(site.history("shed", "temperature", "2030-01-01")) == 0
    for mistake, cause in (
        (lambda: hushmote.open_site(tmp_path / "none"), "is not a site"),
        (lambda: site.history("shde", "temperature"), "shed"),
        (lambda: site.history("shed", "temperature", "2027-03-02", "2027-03-01"), "must end after"),
        (lambda: hushmote.find_faults([1, 2, 3], [1, 2, 3], "temperature"), "must hold dates"),
        (lambda: hushmote.find_faults(TIMES[::-1], [1, 2, 3], "temperature"), "must rise"),
        (lambda: hushmote.forecast(TIMES, [1, 2], "temperature"), "of one length"),
    ):
        with pytest.raises(hushmote.UserError, match=cause):
            mistake()


def test_it_works_where_an_event_loop_is_running_as_in_a_notebook(site, tmp_path):
    async def cell():
        return site.import_files(tmp_path / "new.csv", node="shed").known, site.query("ASK { ?a ?b ?c }")

    assert asyncio.run(cell()) == (1, True)


def test_the_state_comes_from_a_running_gateway(tmp_path):
    with Rig(tmp_path) as rig:
        rig.declare('[devices.soil]\nid = "mqtt:garden/soil"\n')
        rig.start_broker()
        subscriber, site = rig.subscribe(), hushmote.open_site(rig.site.folder)
        rig.start_gateway()
        rig.logged("listening for other makers")
        subscriber.client.publish("garden/soil", '{"moisture": 31.5}')
        live = until(lambda: site.state().value("soil", "moisture"))
        assert (live.value, live.status, site.state().source("soil").presence) == (31.5, "live", "online")
