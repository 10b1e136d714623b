"""The pace of messages in virtual time, and real Apprise against a server on loopback."""

import asyncio
from random import Random

import pytest

from hushmote.alerts.notifier import Notifier
from hushmote.config.parsing import load_config
from hushmote.errors import UserError
from hushmote.store.alerts import OFFLINE, THRESHOLD, Alerts, Subject
from tests.gateway.alerts.hook import Hook
from tests.gateway.alerts.phones import Phones

WARM = Subject(THRESHOLD, "fridge", "temperature", "warm")
DOWN = Subject("down", "disk")


class Phone(Phones):
    def __init__(self, folder):
        super().__init__(folder, '[alerts]\nnotify = "json://me"')
        self.alerts = self.store.table(Alerts)

    def begin(self, subject):
        self.engine.begin(subject, subject.node, self.now_ms)

    def end(self, subject):
        self.engine.end(subject, self.now_ms)

    def titles(self, seconds):
        return [each.removeprefix("me: ") for each in self.told(seconds)]


def test_an_alert_repeats_until_acknowledged_and_its_end_is_told_once(tmp_path):
    phone = Phone(tmp_path)
    phone.begin(DOWN)
    assert phone.titles(600) == ["disk"]
    phone.restart()
    assert phone.titles(7200) == ["Reminder: disk"] * 2
    phone.engine.acknowledge([1], "", "", phone.now_ms)
    assert phone.titles(7200) == []
    phone.end(DOWN)
    assert phone.titles(7200) == ["Over: disk"]
    assert phone.alerts.to_tell() == ([], {})
    phone.begin(DOWN)
    assert phone.titles(1) == ["disk"]
    assert [alert.id for alert in phone.alerts.open()] == [2]


def test_an_alert_that_ended_before_it_could_be_told_is_still_told(tmp_path):
    phone = Phone(tmp_path)
    phone.begin(WARM)
    phone.end(WARM)
    assert phone.titles(3700) == ["Over: fridge", "Reminder: fridge"]


def test_a_hundred_nodes_missed_over_a_heartbeat_make_few_messages_and_delay_no_threshold(tmp_path):
    phone, missed = Phone(tmp_path), Random(1).sample(range(360), 100)
    for step in range(360):
        if step in missed:
            phone.begin(Subject(OFFLINE, f"node {step}"))
        if step == 300:
            phone.begin(WARM)
            assert phone.titles(0)[0].startswith("fridge")
        phone.told(10)
    phone.told(1800)
    assert len(phone.texts) <= 8
    assert len(phone.alerts.to_tell()[1]) == 101
    assert max(len(each.body) for each in phone.texts) < 1000


def test_a_flapping_threshold_is_one_alert_and_few_messages(tmp_path):
    phone = Phone(tmp_path)
    for _ in range(60):
        phone.begin(WARM)
        phone.told(30)
        phone.end(WARM)
        phone.told(30)
    assert len(phone.texts) <= 8
    assert [alert.times for alert in phone.alerts.open()] == [60]


def test_a_notifier_that_fails_is_tried_again_less_and_less_often(tmp_path):
    phone = Phone(tmp_path)
    phone.broken.add("me")
    phone.begin(WARM)
    phone.told(3600)
    assert phone.wakes < 50
    phone.broken.clear()
    assert phone.titles(300) == ["fridge"]


def test_a_clock_that_goes_back_holds_nothing_up(tmp_path):
    phone = Phone(tmp_path)
    phone.begin(WARM)
    phone.told(10)
    phone.jump(-(10**9))
    assert phone.titles(0) == ["Reminder: fridge"]


def test_a_name_stays_text_for_a_service_that_takes_html():
    with Hook() as hook:
        assert not asyncio.run(Notifier(1, hook.url + "?format=html").send("Büro", "<script>"))
    assert [(it["title"], it["message"]) for it in hook.taken] == [("Büro", "&lt;script&gt;")]


def test_a_notifier_that_hangs_is_given_up():
    with Hook(status=None) as hook:
        assert asyncio.run(Notifier(1, hook.url + "?rto=900").send("a", "b", 1)) == "it did not finish in 1 s"


@pytest.mark.parametrize("line", ['notify = "hunter2"', 'ping = "ftp://hunter2"', 'notify = [["hunter2"]]'])
def test_a_refusal_does_not_repeat_a_url(tmp_path, line):
    (file := tmp_path / "site.toml").write_text(f"[alerts]\n{line}")
    with pytest.raises(UserError, match="line 2") as problem:
        load_config(file)
    assert "hunter2" not in str(problem.value)


def test_a_test_alert_says_how_each_notifier_fared(tmp_path, hushmote):
    (file := tmp_path / "site.toml").write_text("")
    assert "nobody is told" in hushmote("alerts", "--test", "--site", tmp_path, fails=True)
    with Hook() as hook:
        file.write_text(f'[alerts]\nnotify = "{hook.url}"')
        assert hushmote("alerts", "--test", "--site", tmp_path) == "notifier 1 (json): sent\n"
    assert hook.taken[0]["title"].endswith(": test")
    assert "does not understand" in asyncio.run(Notifier(1, "nonesuch://x").send("a", "b"))
