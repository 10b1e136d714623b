import csv
import json
import math
from dataclasses import replace

import pytest

from hushmote.analyses.base import take_step
from hushmote.analyses.forecasts.analysis import Forecasts
from hushmote.api.forecasting import latest_round, next_hour
from hushmote.mqtt.messages import change_message
from hushmote.series.reader import Reader
from hushmote.site.folder import Site
from hushmote.site.model_loader import own_folder
from hushmote.state.present import DerivedValue
from hushmote.store.marks import OWNER, Mark
from hushmote.store.store import Store
from hushmote.times import iso, parse_iso
from hushmote_models.forecast import BIN_MS, LAYOUT
from hushmote_models.model import read_model, shipped_folder
from hushmote_tools.cli import main
from hushmote_tools.training.model_promotion import install
from tests.gateway.ingest.devices.home import Home
from tests.rigs.live_site import LiveSite

START_MS, HOUR_MS = 1_800_000_000_000, 3_600_000
NODE = "[nodes.office]\nperiod_s = 60\nchannels.co2 = {}\n"
STUFFY = '[thresholds.stuffy]\nchannel = "co2"\nabove = 1200\nhysteresis = 100\n'


class Office:
    def __init__(self, folder, co2, declared="", start_ms=START_MS):
        (site := Site(folder)).config_file.write_text(NODE + declared)
        self.news, self.analysis, self.site = [], Forecasts(), site
        self.live = LiveSite(site, start_ms, lambda _, ms: [co2((ms - start_ms) / HOUR_MS)], self.news.append)

    def run(self, hours, silent=False):
        live = self.live
        for _ in range(round(hours * 10)):
            if silent:
                live.now_ms += BIN_MS
                live.pipeline.advance(live.now_ms)
            else:
                live.run_until(live.now_ms + BIN_MS)
            self.news.clear()
            with Store.for_reading(self.site.store_file) as store:
                step = take_step(self.analysis, live.config, live.pipeline.state(live.now_ms), store)
            live.pipeline.accept(step)
            live.store.commit()
        return next((each.fields for each in self.news if isinstance(each, DerivedValue)), None)

    def events(self, kind):
        return [event for _, event in self.live.store.events.after(0) if event.kind == kind]


def rising(hours):
    return 500 + 200 * hours


def test_a_forecast_starts_from_the_present_while_history_lags(tmp_path):
    office = Office(tmp_path, rising)
    fields = office.run(3.8)
    assert office.live.now_ms - Reader(office.live.store).read(1).time_ms[-1] > HOUR_MS / 2
    assert parse_iso(fields["time"]) == office.live.now_ms
    (message,) = (change_message("hushmote", it) for it in office.news if isinstance(it, DerivedValue))
    assert (message.topic, json.loads(message.payload)) == ("hushmote/forecast/office/co2", fields)
    assert fields["value"][0] == pytest.approx(rising(3.8), abs=70)
    assert fields["value"][-1] > fields["value"][0] + 50
    assert all(a < b < c for a, b, c in zip(fields["low"], fields["value"], fields["high"], strict=True))


def test_a_threshold_is_warned_of_once_and_ahead_even_through_a_restart(tmp_path):
    office = Office(tmp_path, rising, STUFFY)
    office.run(3.3)
    office.analysis = Forecasts()
    office.run(1)
    (warning,) = office.events("threshold_ahead")
    assert warning.message.startswith("office co2 over 1,200 ppm in about ")
    assert warning.time_ms < START_MS + 3.3 * HOUR_MS
    assert parse_iso(warning.details["expected"]) == pytest.approx(START_MS + 3.5 * HOUR_MS, abs=HOUR_MS / 2)


@pytest.mark.parametrize("settling", [0, 1500])
def test_a_node_with_minutes_of_history_gets_a_band_in_proportion_to_what_it_has_read(tmp_path, settling):
    office = Office(
        tmp_path, lambda hours: 500 + 100 * hours + settling * math.exp(-hours * 8), "heartbeat_s = 600\n"
    )
    made = [fields for _ in range(6) if (fields := office.run(0.1))]
    assert len(made) >= 4
    assert all(0 < each["high"][-1] - each["low"][-1] < 400 + 2 * settling for each in made)


def test_a_silent_node_gets_no_forecast(tmp_path):
    office = Office(tmp_path, rising)
    assert office.run(1.5)
    assert not office.run(1.2, silent=True)


def test_forecasts_can_be_switched_off(tmp_path):
    office = Office(tmp_path, rising, "[models]\nforecasts = false\n")
    (office.analysis,) = (each for each in office.live.pipeline.analyses if each.name == "forecasts")
    assert not office.run(1.5)


def test_a_late_mark_takes_its_samples_out_of_the_next_forecast(tmp_path):
    widths = []
    for marked in (False, True):
        (folder := tmp_path / str(marked)).mkdir()
        office = Office(folder, lambda hours: 9000 if 0.6 <= hours < 1.8 else 500)
        office.run(2.8)
        if marked:
            office.live.store.marks.add(
                Mark(1, START_MS + HOUR_MS // 2, START_MS + 2 * HOUR_MS, "fault:x", OWNER)
            )
        fields = office.run(0.1)
        widths.append(fields["high"][-1] - fields["low"][-1])
    assert widths[1] < widths[0] / 2


def test_a_damaged_model_is_told_of_once_and_the_shipped_one_carries_on(tmp_path):
    install(
        model := read_model(shipped_folder("forecast"), LAYOUT), folder := own_folder(tmp_path, "forecast")
    )
    (folder / model.file_name).write_bytes(model.tflite[:-1])
    office = Office(tmp_path, rising)
    assert office.run(1.5)
    (event,) = office.events("model")
    assert "is damaged" in event.message


def test_a_device_is_forecast_until_it_goes_offline(tmp_path):
    home, analysis = Home(tmp_path), Forecasts()

    def forecasts_after(seconds):
        home.wait(seconds)
        home.pipeline.devices.save(home.now_ms)
        return take_step(
            analysis, home.pipeline.config, home.pipeline.state(home.now_ms), home.store
        ).findings.values

    home.hear(temperature=21.5)
    assert forecasts_after(9000)[0].fields["value"] == [21.5] * 10
    assert not forecasts_after(3600)


def test_the_command_forecasts_a_live_node_from_now(tmp_path, hushmote, monkeypatch):
    office = Office(tmp_path, rising)
    fields = office.run(1.8)
    monkeypatch.setattr("time.time_ns", lambda: office.live.now_ms * 10**6)
    rows = list(csv.DictReader(hushmote("forecast", "--site", tmp_path).splitlines()))
    assert (len(rows), rows[0]["time"]) == (10, fields["time"])
    assert float(rows[0]["value"]) == pytest.approx(fields["value"][0], abs=30)


def test_what_the_gateway_has_published_is_given_until_its_next_round_is_overdue(tmp_path):
    office = Office(tmp_path, rising)
    earlier, fields = office.run(1.8), office.run(0.1)
    state, (co2,) = office.live.pipeline.state(office.live.now_ms), office.live.store.series.all()
    published = [("office", "co2", json.dumps(fields)), ("silent", "co2", json.dumps(earlier))]
    chosen = [replace(co2, unit="%"), co2, replace(co2, node="silent")]
    (given,) = latest_round(published, state, chosen)
    (made,) = next_hour(office.live.store, office.live.config, state, [co2])
    assert (given.unit, given.time.tolist(), given.is_live) == (made.unit, made.time.tolist(), True)
    assert [given.value.tolist(), given.high.tolist()] == [fields["value"], fields["high"]]
    assert not latest_round(published, state._replace(now_ms=state.now_ms + 2 * BIN_MS), chosen)


@pytest.fixture
def imported(tmp_path, hushmote):
    light = (max(0, round(500 * math.sin(at * math.pi / 120))) for at in range(480))
    rows = "".join(f"{iso(START_MS + at * BIN_MS)},shed,{value}\n" for at, value in enumerate(light))
    (trace := tmp_path / "trace.csv").write_text(f"time,node,light\n{rows}")
    hushmote("import", trace, "--site", tmp_path / "site")
    return tmp_path / "site"


def test_a_backtest_names_the_bin_an_hour_after_each_step_and_no_light_is_negative(imported, hushmote):
    printed = hushmote("forecast", "--site", imported, "--backtest-from", "1970-01-01")
    rows = list(csv.DictReader(printed.splitlines()))
    assert [row["time"] for row in rows] == [iso(START_MS + HOUR_MS + at * BIN_MS) for at in range(480)]
    assert min(float(row["low"]) for row in rows) == 0


def test_a_backtest_gives_what_came_and_sums_up_its_error(imported, capsys):
    assert main(["forecast", "--site", str(imported), "--backtest-from", iso(START_MS + 24 * HOUR_MS)]) == 0
    table, summary = capsys.readouterr()
    rows = list(csv.DictReader(table.splitlines()))
    came = [str(max(0, round(500 * math.sin(at * math.pi / 120)))) for at in range(250, 480)]
    assert [row["actual"] for row in rows] == came + [""] * 10
    error = sum(abs(float(row["value"]) - float(row["actual"])) for row in rows[:230]) / 230
    assert summary.splitlines()[-1].split()[:3] == ["light", "230", f"{error:.3g}"]


def test_with_nothing_live_the_command_gives_the_hour_after_the_last_reading(imported, hushmote):
    assert hushmote("forecast", "--site", imported).splitlines()[1].startswith(iso(START_MS + 48 * HOUR_MS))


def test_a_misdated_row_changes_no_forecast(imported, tmp_path, hushmote):
    before = hushmote("forecast", "--site", imported)
    (wild := tmp_path / "wild.csv").write_text("time,node,light\n2099-01-01T00:00Z,shed,5\n")
    hushmote("import", wild, "--site", imported)
    assert hushmote("forecast", "--site", imported) == before


def test_the_command_says_why_it_has_nothing(imported, tmp_path, hushmote):
    assert "after the last" in hushmote(
        "forecast", "--site", imported, "--backtest-from", "2099-01-01", fails=True
    )
    assert "no analogue readings" in hushmote("forecast", "--site", tmp_path / "empty", fails=True)
