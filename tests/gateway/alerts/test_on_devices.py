import math

import pytest

from hushmote.ingest.devices.observation import Observation, Reading
from hushmote.store.alerts import Alerts
from tests.gateway.ingest.devices.home import ID, SHED, Home

FROST = SHED + '[thresholds.frost]\nchannel = "temperature"\nbelow = 3\nhysteresis = 1\n'


def in_force(home):
    return [alert.message for alert in home.store.table(Alerts).open() if alert.ended_ms is None]


def test_a_calibrated_reading_alerts_until_it_is_back_by_the_hysteresis(tmp_path):
    home = Home(tmp_path, FROST + "[devices.shed.channels.temperature]\ncalibration = { offset = -1 }")
    for value, alerts in ((4, 0), (3.9, 1), (4.9, 1), (5, 0)):
        home.hear(temperature=value)
        assert in_force(home) == ["shed temperature is below 3 °C (frost)"] * alerts


def test_a_duration_runs_on_through_silence_and_a_jump_of_the_clock(tmp_path):
    home = Home(tmp_path, FROST + "duration_s = 600")
    home.hear(temperature=2)
    home.wait(300)
    home.jump(86_400_000)
    home.wait(299)
    assert not in_force(home)
    home.wait(1)
    assert in_force(home)


def test_what_is_cached_or_from_before_a_long_absence_raises_nothing(tmp_path):
    home = Home(tmp_path, FROST)
    home.observe(Observation(ID, "", {"temperature": Reading(1, "°C")}, heard=False))
    home.declare(FROST + "duration_s = 600")
    home.hear(temperature=1)
    home.restart(away_s=3600, in_doubt=True)
    home.wait(1000)
    assert not home.store.table(Alerts).open()


def test_a_message_that_was_held_up_alerts_with_the_time_of_its_reading(tmp_path):
    home = Home(tmp_path, FROST)
    home.observe(Observation(ID, "", {"temperature": Reading(2, "°C")}, age_ms=3_600_000))
    (alert,) = home.store.table(Alerts).open()
    assert alert.raised_ms - alert.began_ms == 3_600_000


@pytest.mark.parametrize(("away_s", "alerts"), [(5, True), (900, False)])
def test_a_duration_runs_on_only_through_a_brief_loss_of_the_broker(tmp_path, away_s, alerts):
    home = Home(tmp_path, FROST + "duration_s = 600")
    home.hear(temperature=2)
    home.carrier("bthome", is_up=False)
    home.wait(away_s)
    home.carrier("bthome", is_up=True)
    home.wait(600)
    assert bool(in_force(home)) == alerts


def test_a_device_that_is_never_heard_goes_offline(tmp_path):
    home = Home(tmp_path)
    home.wait(25 * 3600)
    assert in_force(home) == ["shed is offline"]


def test_a_fault_a_low_battery_and_silence_alert_until_the_device_is_removed(tmp_path):
    home = Home(tmp_path)
    home.hear(temperature=math.nan, battery=Reading(9, "%"))
    home.wait(4 * 3600)
    assert in_force(home) == ["shed is offline", "shed battery is low", "shed temperature has no reading"]
    home.hear(temperature=5, battery=Reading(15, "%"))
    assert in_force(home) == ["shed battery is low"]
    home.declare("")
    assert not in_force(home)


def test_a_new_threshold_judges_the_value_that_is_live(tmp_path):
    home = Home(tmp_path)
    home.hear(temperature=1)
    home.wait(3600)
    home.declare(FROST)
    assert in_force(home)


def test_a_threshold_with_a_misspelt_name_is_pointed_out(tmp_path, hushmote):
    (tmp_path / "site.toml").write_text(FROST + 'node = "shde"')
    assert 'Threshold "frost" watches nothing' in hushmote("alerts", "--site", tmp_path)
