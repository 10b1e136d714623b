"""Acknowledging and snoozing, in virtual time and by command."""

import json

import pytest

from hushmote.site.folder import Site
from hushmote.store.alerts import Alerts, Subject
from hushmote.store.store import Store
from tests.gateway.alerts.test_on_nodes import TEN_MINUTES, Fridge
from tests.gateway.ingest.devices.home import SHED, Home
from tests.world import HOUR, MINUTE

WARM = SHED + 'timeout_s = 86400\n[thresholds.warm]\nchannel = "temperature"\nabove = 8\nduration_s = 600\n'


def snooze(home, minutes, node="shed"):
    home.pipeline.alerts.snooze(node, home.now_ms + minutes * MINUTE, "Ana", "defrosting", home.now_ms)


def record(home):
    alerts = home.store.table(Alerts).within(0, 1 << 60)
    return [(it.is_open, *map(str, it.responses)) for it in alerts if it.kind == "threshold"]


def test_an_excursion_within_a_snooze_is_kept_and_needs_nobody(tmp_path):
    home = Home(tmp_path, WARM)
    home.hear(temperature=12)
    home.wait(300)
    snooze(home, 60)
    home.wait(1800)
    home.hear(temperature=5)
    home.wait(3600)
    assert record(home) == [(False, "snoozed by Ana: defrosting")]


@pytest.mark.parametrize("ending", ["time", "restart", "off", "clock"])
def test_an_excursion_that_outlasts_a_snooze_waits_for_a_person_again(tmp_path, ending):
    home = Home(tmp_path, WARM)
    home.hear(temperature=12)
    home.wait(600)
    home.pipeline.alerts.acknowledge([1], "Ana", "will defrost", home.now_ms)
    snooze(home, 60)
    home.wait(3599)
    assert home.store.table(Alerts).get(1).acknowledged_ms
    if ending == "restart":
        home.restart(away_s=10)
    elif ending == "off":
        snooze(home, 0)
    elif ending == "clock":
        home.jump(-24 * HOUR)
    home.wait(1 if ending == "time" else 0)
    assert not home.store.table(Alerts).get(1).acknowledged_ms
    assert not home.pipeline.alerts.snoozed
    home.hear(temperature=5)
    assert record(home) == [(True, "acknowledged by Ana: will defrost", "outlasted a snooze")]


@pytest.mark.parametrize(("warm_before", "is_open"), [(0, False), (60, True)])
def test_a_snooze_covers_what_is_learnt_late_only_if_it_fell_within_it(tmp_path, warm_before, is_open):
    fridge = Fridge(tmp_path, TEN_MINUTES)
    fridge.read(5, 5)
    fridge.connected = False
    fridge.read(*[12] * warm_before)
    snooze(fridge, 30, "room")
    fridge.read(*[12] * 30, 14, *[5] * 60)
    fridge.connected = True
    fridge.read(*[5] * 240)
    assert [it[0] for it in record(fridge)] == [is_open]
    (alert,) = (it for it in fridge.store.table(Alerts).within(0, 1 << 60) if it.kind == "threshold")
    assert float(alert.reading.removesuffix(" °C (±0.1)")) == pytest.approx(14, abs=0.1)


def test_the_commands_record_who_did_what(tmp_path, hushmote):

    (tmp_path / "site.toml").write_text(WARM)
    with Store.for_writing(Site(tmp_path).store_file) as store:
        store.table(Alerts).add(Subject("threshold", "shed", "temperature", "warm"), "warm", 0, 0)
        store.commit()

    def run(*words, **more):
        return hushmote(*words, "--site", tmp_path, **more)

    run("alerts", "--acknowledge", "--by", "Ana", "--note", "shut\nthe door")
    assert run("alerts", "--acknowledge", 1) == "Nothing was waiting for that.\n"
    run("alerts", "--acknowledge", 1, "--by", "Ben", "--note", "moved the stock")
    (alert,) = json.loads(run("alerts", "--json"))
    assert [(it["by"], it["note"]) for it in alert["responses"]] == [
        ("Ana", "shut the door"),
        ("Ben", "moved the stock"),
    ]
    assert "shed is snoozed until" in run(
        "snooze", "shed", "1h", "30", "mins", "--by", "Ana", "--note", "ice"
    )
    assert "by Ana: ice" in run("alerts")
    assert "Did you mean `shed`" in run("snooze", "shde", "1h", fails=True)
    assert "with its unit" in run("snooze", "shed", "90", fails=True)
    assert "up to 7 days" in run("snooze", "shed", "8d", fails=True)
    run("snooze", "shed", "off")
    assert "is snoozed" not in run("alerts")
