"""Thresholds from site.toml to the real core, and back to an alert."""

import math
from dataclasses import replace
from random import Random

import pytest

from hushmote.config.calibration import Correction
from hushmote.config.parsing import load_config
from hushmote.config.settings import ChannelConfig, Kind, NodeConfig, SiteConfig
from hushmote.config.thresholds import Threshold, Thresholds
from hushmote.errors import UserError
from hushmote.ingest.pipeline import Pipeline
from hushmote.store.alerts import Alerts
from hushmote.store.marks import OWNER, Mark
from hushmote.times import parse_iso
from hushmote_node.core import flash
from tests.gateway.alerts.rule import excursions, is_in_force
from tests.world import HOUR, MINUTE, START_MS, World

CHANNEL = ChannelConfig("temperature", Kind.ANALOGUE, "°C", 2, 0.1, decimals=2)
WARM = Threshold("warm", "", "temperature", 8, above=True, hysteresis=0.5)
TEN_MINUTES = replace(WARM, duration_s=600)


class Fridge(World):
    def __init__(self, folder, *thresholds, channel=CHANNEL, frames_per_day=0, value=5.0, **more):
        self.thresholds, self.value = thresholds, value
        config = NodeConfig("room", (channel,), frames_per_day=frames_per_day)
        super().__init__(folder, config=config, signal=lambda *_: self.value, **more)

    def start_gateway(self, in_doubt=False):
        self.pipeline = Pipeline(self.store, self._tell)
        self.declare(*self.thresholds, in_doubt=in_doubt)
        self.disk = self.backup()

    def declare(self, *thresholds, in_doubt=True):
        self.thresholds = thresholds
        config = SiteConfig({"room": self.config}, thresholds=Thresholds(thresholds))
        self.pipeline.configure(config, [self.key], self.now_ms, in_doubt)

    def lack_limits(self):
        """As a board does whose settings have no room for them."""
        self.pipeline.registry.boards[self.key.address].wanted = None

    def raised(self):
        """When each threshold alert says that it began and ended, in samples from the start."""
        times = [(it.details["began"], it.details.get("ended")) for it in self.events("threshold")]
        return [tuple(it and round((parse_iso(it) - START_MS) / 30_000) for it in pair) for pair in times]

    def read(self, *values):
        """Takes a sample of each, and gives what is then in force."""
        for self.value in values:
            self.run(30_000)
        alerts = self.store.table(Alerts).open()
        return sorted(alert.name or alert.kind for alert in alerts if alert.ended_ms is None)


@pytest.mark.parametrize("seed", range(12))
def test_after_every_sample_the_alerts_are_those_of_the_raw_samples(tmp_path, seed):
    chance = Random(seed)
    thresholds = [
        Threshold(name, "", "temperature", chance.choice((-0.3, 0, 0.7)), chance.random() < 0.5, *how)
        for name, how in zip("abcd", [(0, 0), (0.2, 0), (0, 90), (0.3, 100)], strict=True)
    ]
    correction = chance.choice([Correction(), Correction(offset=-0.37, gain=1.1)])
    channel = replace(CHANNEL, live=chance.choice((0.2, 5)), calibration=(correction,))
    more = {"frames_per_day": chance.choice((0, 4)), "deep_sleep": seed % 2, "frame_size": 60}
    fridge = Fridge(tmp_path, *thresholds, channel=channel, **more)
    level, values = 0, []

    def keeps_the_live_bound(_):
        if (live := fridge.live["temperature"]).status == "live":
            assert not abs(live.value - values[-1]) > live.bound + 1e-9

    fridge.after_sample = keeps_the_live_bound
    for _ in range(200):
        level = 0.9 * level + chance.gauss(0, 0.3)
        raw = round(level, 1) if chance.random() > 0.03 or not values else math.nan
        values.append(correction.value(raw))
        samples = list(zip(range(0, 30_000 * len(values), 30_000), values, strict=True))
        in_force = [name for name in fridge.read(raw) if name != "unreliable"]
        assert in_force == [it.name for it in thresholds if is_in_force(it, samples)]
    assert fridge.events("threshold_over")
    fridge.finish()
    fridge.pipeline.advance(fridge.now_ms + MINUTE)
    assert len(fridge.events("threshold")) == sum(len(excursions(it, samples)) for it in thresholds)
    assert channel.calibration != (Correction(),) or not fridge.check_history()
    fridge.check_frames()


def test_one_count_past_the_level_is_sent_at_once_and_noise_around_it_is_not(tmp_path):
    fridge = Fridge(tmp_path, WARM)
    assert fridge.read(7.9, 8, 7.9) == []
    assert len(fridge.frames) == 1
    assert fridge.read(8.01) == ["warm"]
    sent = len(fridge.frames)
    assert fridge.read(*[7.9, 8.1] * 10, 7.51) == ["warm"]
    assert len(fridge.frames) == sent
    assert fridge.read(7.5) == []


def test_a_crossing_is_sent_at_once_but_alerts_only_after_its_duration(tmp_path):
    fridge = Fridge(tmp_path, replace(WARM, duration_s=300))
    fridge.read(7, 7)
    sent = len(fridge.frames)
    assert fridge.read(8.1) == []
    assert len(fridge.frames) == sent + 1
    assert fridge.read(*[7.9, 8.1] * 9, 7.9) == []
    assert len(fridge.frames) == sent + 1
    assert fridge.read(8.1) == ["warm"]


def test_a_prediction_that_drifts_across_raises_nothing(tmp_path):
    fridge = Fridge(tmp_path, WARM)
    assert fridge.read(*[min(step / 10 - 10, 7.9) for step in range(300)]) == []
    assert max(news.value for news in fridge.news if getattr(news, "value", None)) > 8
    assert not fridge.events("threshold")


def test_a_degraded_or_marked_channel_still_alerts(tmp_path):
    fridge = Fridge(tmp_path, WARM, frames_per_day=4)
    fridge.read(*[-9, 5] * 10)
    fridge.store.marks.add(
        Mark(
            fridge.store.series.ensure("room", "temperature", "analogue", "°C").id,
            0,
            1 << 50,
            "fault:x",
            OWNER,
        )
    )
    assert fridge.live["temperature"].status == "degraded"
    assert fridge.read(8.01) == ["warm"]


def test_a_crossing_gets_a_try_while_the_node_backs_off(tmp_path):
    fridge = Fridge(tmp_path, WARM)
    fridge.read(5)
    fridge.connected = False
    fridge.read(*[0] * 60)
    while fridge.reporter.due_ms < fridge.node_ms + MINUTE:
        fridge.read(0)
    fridge.connected = True
    assert fridge.read(9) == ["warm"]


def test_a_probe_that_fails_every_20th_read_alerts_for_its_excursion_and_for_itself(tmp_path):
    fridge = Fridge(tmp_path, TEN_MINUTES)
    assert fridge.read(*[20] * 19, math.nan, 20) == []
    assert fridge.read(20) == ["warm"]
    assert fridge.read(*[math.nan, *[20] * 19] * 15) == ["unreliable", "warm"]
    assert fridge.read(*[5] * 800) == []


def test_a_probe_that_fails_once_an_hour_raises_nothing(tmp_path):
    fridge = Fridge(tmp_path)
    fridge.read(*[*[5] * 119, math.nan] * 12)
    assert not fridge.events("unreliable")


@pytest.mark.parametrize(("boot_samples", "boots"), [(2, 20), (5, 5), (10, 3), (19, 2)])
def test_a_node_that_keeps_losing_power_still_reaches_the_duration(tmp_path, boot_samples, boots):
    fridge = Fridge(tmp_path, TEN_MINUTES)
    for _ in range(boots):
        assert not fridge.raised()
        fridge.read(*[20] * boot_samples)
        fridge.reboot_node()
    assert fridge.read(20) == ["warm"]


def test_the_file_of_timers_outlasts_a_flipped_bit_and_counts_nothing_after_worse(tmp_path):
    fridge = Fridge(tmp_path, TEN_MINUTES)
    fridge.read(20, 20, 20)
    sound = fridge.flash.files[flash.TIMERS]

    def counted_after(flips):
        fridge.flash.files[flash.TIMERS] = (int.from_bytes(sound) ^ flips).to_bytes(len(sound))
        fridge.reboot_node()
        return fridge.reporter.channels.limited[0].timers[0].counted

    assert {counted_after(1 << bit) for bit in range(8 * len(sound))} == {counted_after(0)} != {0}
    assert {counted_after(3 << bit) for bit in range(8 * len(sound) - 1)} == {0}


@pytest.mark.parametrize("warm", [12, 8.01])
def test_an_excursion_that_is_over_when_the_link_returns_alerts_with_its_times(tmp_path, warm):
    fridge = Fridge(tmp_path, TEN_MINUTES)
    fridge.read(5)
    fridge.connected = False
    assert fridge.read(*[5] * 9, *[warm] * 30, *[5] * 20) == []
    fridge.connected = True
    assert fridge.read(*[5] * 200) == []
    assert fridge.raised() == [(10, 40)]
    (alert,) = fridge.store.table(Alerts).open()
    assert alert.message == "room temperature was above 8 °C (warm)"


def test_each_excursion_of_a_long_outage_alerts_once_even_after_a_power_cut(tmp_path):
    fridge = Fridge(tmp_path, TEN_MINUTES)
    fridge.read(5)
    fridge.connected = False
    fridge.read(*[*[5] * 99, *[12] * 30, 5] * 2)
    fridge.reboot_node()
    fridge.read(*[12] * 40)
    fridge.connected = True
    assert fridge.read(*[12] * 200) == ["warm"]
    assert sorted(fridge.raised())[:2] == [(100, 130), (230, 260)]
    assert len(fridge.raised()) == 3
    (in_force,) = [alert for alert in fridge.store.table(Alerts).open() if alert.ended_ms is None]
    assert round((in_force.began_ms - START_MS) / 30_000) == 261


def test_history_that_never_pauses_cannot_put_a_late_alert_off(tmp_path):
    fridge = Fridge(tmp_path, replace(TEN_MINUTES, duration_s=60))
    fridge.config = replace(fridge.config, period_s=1, heartbeat_s=2)
    fridge.declare(*fridge.thresholds)
    fridge.reporter.hand_over(fridge.node_ms)
    fridge.read(5, 5, 5)
    fridge.connected = False
    fridge.read(12, 12, 12, 12, 5)
    fridge.connected = True
    fridge.read(*[5] * 30)
    assert len(fridge.raised()) == 1


def test_a_door_that_was_open_while_the_link_was_down_alerts(tmp_path):
    ajar = Threshold("ajar", "room", "door", 0, above=True, duration_s=120)
    fridge = Fridge(tmp_path, ajar, channel=ChannelConfig("door", Kind.BINARY))
    fridge.read(0)
    fridge.connected = False
    fridge.read(1, 1, 0, 0, *[1] * 6, 0, *[1] * 9)
    fridge.connected = True
    fridge.finish()
    assert fridge.read(1) == ["ajar"]
    assert fridge.raised() == [(5, 11), (12, None)]


def test_an_alert_outlasts_restarts_of_both_ends_and_then_still_ends(tmp_path):
    fridge = Fridge(tmp_path, WARM)
    fridge.read(9, 7.8)
    fridge.kill_gateway()
    fridge.reboot_node()
    assert fridge.read(7.8, 7.8) == ["warm"]
    assert fridge.read(7.5) == []
    assert len(fridge.events("threshold")) == 1


def test_a_new_threshold_reaches_the_node_and_a_removed_one_ends_its_alert(tmp_path):
    fridge = Fridge(tmp_path, value=8.1)
    fridge.read(8.1)
    fridge.declare(WARM)
    fridge.run(HOUR)
    assert fridge.read(8.1) == ["warm"]
    fridge.declare()
    assert fridge.read() == []


def test_a_node_that_lacks_the_limit_alerts_at_once_when_its_bound_leaves_no_doubt(tmp_path):
    fridge = Fridge(tmp_path)
    fridge.declare(WARM)
    fridge.lack_limits()
    assert fridge.read(0, 8.5) == []
    assert fridge.read(20) == ["warm"]


def test_a_node_that_lacks_the_limit_is_judged_by_its_history(tmp_path):
    fridge = Fridge(tmp_path)
    fridge.declare(TEN_MINUTES)
    fridge.lack_limits()
    assert fridge.read(*[7.99] * 300) == []
    assert fridge.read(*[8.45] * 300) == ["warm"]
    assert fridge.read(*[7.2] * 300) == []
    assert fridge.raised() == [(300, None)]


def test_a_node_that_needs_flashing_still_gets_a_new_threshold(tmp_path):
    fridge = Fridge(tmp_path)
    fridge.read(8.01)
    declared, fridge.config = (
        fridge.config,
        replace(fridge.config, channels=(replace(CHANNEL, name="a"), CHANNEL)),
    )
    fridge.declare(TEN_MINUTES)
    fridge.config = declared  # which is what the board samples
    assert fridge.read(*[8.01] * 145) == ["warm"]


def test_limits_follow_a_dated_calibration(tmp_path):
    channel = replace(CHANNEL, calibration=(Correction(START_MS + HOUR // 2, offset=1),))
    fridge = Fridge(tmp_path, WARM, channel=channel)
    assert fridge.read(*[6.9] * 130) == []
    assert fridge.read(7) == []
    assert fridge.read(7.01) == ["warm"]


def test_a_probe_fault_and_a_low_battery_alert_and_a_fault_ends_no_threshold(tmp_path):
    fridge = Fridge(tmp_path, WARM, channel=replace(CHANNEL, low=3))
    assert fridge.read(9, *[math.nan] * 10) == ["fault", "warm"]
    assert fridge.read(-5) == ["battery"]
    assert fridge.read(9, 7) == []


def test_a_door_alerts_when_it_has_stayed_open_across_a_restart(tmp_path):
    ajar = Threshold("ajar", "room", "door", 0, above=True, duration_s=120)
    fridge = Fridge(tmp_path, ajar, channel=ChannelConfig("door", Kind.BINARY))
    assert fridge.read(0, 1, 1, 0, 1, 1) == []
    fridge.kill_gateway()
    assert fridge.read(1) == []
    assert fridge.read(1, 1) == ["ajar"]
    assert fridge.read(0) == []


def test_thresholds_that_a_node_cannot_judge_are_refused(tmp_path):
    def refusal(channels):
        node = "[nodes.a]\n" + "".join(f"channels.c{at} = {{ live = 1 }}\n" for at in range(16))
        tables = (
            f'[thresholds.t{at}]\nnode = "a"\nchannel = "{it}"\nabove = 1\n' for at, it in enumerate(channels)
        )
        (file := tmp_path / "site.toml").write_text(node + "".join(tables))
        with pytest.raises(UserError) as problem:
            load_config(file)
        return str(problem.value)

    assert "line 20: thresholds.t0.channel" in refusal(["c16"])
    assert "4 on a channel" in refusal(["c1"] * 5)
    assert "too many" in refusal([f"c{at}" for at in range(16)])


def test_an_alert_that_a_restore_puts_back_in_force_does_not_hide_the_next_excursion(tmp_path):
    fridge = Fridge(tmp_path, WARM)
    assert fridge.read(5, 9) == ["warm"]
    backup = fridge.backup()
    assert fridge.read(5) == []  # subscribers and people hear that it is over
    fridge.restore(backup)
    assert fridge.read(9, 9) == ["warm"]
    fridge.kill_gateway()
    assert len(fridge.events("threshold")) == 2
    assert fridge.read(5) == []


@pytest.mark.parametrize("is_killed", [False, True])
def test_alerts_that_are_raised_before_the_clock_is_set_get_their_right_times(tmp_path, is_killed):
    cold = Threshold("cold", "", "temperature", 2, above=False)
    fridge = Fridge(tmp_path, WARM, cold)
    fridge.read(5, 5)
    fridge.pipeline.clock_is_right()
    fridge.sync()
    fridge.connected = False
    fridge.read(*[5] * 38, *[9] * 20, *[5] * 60)  # a power cut, after which the Pi boots where it stopped
    fridge.gateway_error_ms, fridge.connected = -58 * MINUTE, True
    fridge.cut_gateway_power()
    assert fridge.read(*[1] * 40) == ["cold"]
    if is_killed:
        fridge.kill_gateway()
    fridge.set_clock(0)
    fridge.pipeline.clock_is_right()
    fridge.set_clock(HOUR)  # those times are now settled

    def in_samples(*times_ms):
        return [each and round((each - START_MS) / 30_000) for each in times_ms]

    alerts = {it.name: it for it in fridge.store.table(Alerts).open()}
    assert in_samples(alerts["warm"].began_ms, alerts["warm"].ended_ms) == [40, 60]
    assert in_samples(alerts["cold"].began_ms, alerts["cold"].raised_ms) == [120, 120]
