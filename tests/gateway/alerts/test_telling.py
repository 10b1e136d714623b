"""The pace of messages in virtual time, and real Apprise against a server on loopback."""

import asyncio
from datetime import UTC
from random import Random

import pytest

from hushmote.alerts.notifier import Notifier
from hushmote.alerts.pacing import Pacer
from hushmote.config.parsing import load_config
from hushmote.errors import UserError
from hushmote.store.alerts import OFFLINE, THRESHOLD, Alerts, Response, Subject
from hushmote.store.store import Store
from tests.gateway.alerts.hook import Hook

WARM = Subject(THRESHOLD, "fridge", "temperature", "warm")


class Phone:
    def __init__(self):
        self.alerts, self.pacer = Store.in_memory().table(Alerts), Pacer()
        self.now_ms, self.notices = 0, []

    def begin(self, subject):
        self.alerts.add(subject, subject.node, self.now_ms, self.now_ms)

    def wait(self, seconds):
        """Gives the titles that arrived meanwhile."""
        before = len(self.notices)
        for _ in range(seconds // 10):
            if notice := self.pacer.due(self.alerts.to_tell("phone"), 3600, self.now_ms):
                self.notices.append(notice)
                self.pacer.sent(notice, self.now_ms)
                self.alerts.told("phone", [*notice.news, *notice.waiting], self.now_ms)
            self.now_ms += 10_000
        return [notice.title() for notice in self.notices[before:]]


def test_an_alert_repeats_until_acknowledged_and_its_end_is_told_once():
    phone = Phone()
    phone.begin(WARM)
    assert phone.wait(600) == ["fridge"]
    phone.pacer = Pacer()  # a restart
    assert phone.wait(7200) == ["Reminder: fridge"] * 2
    phone.alerts.respond(1, Response(phone.now_ms, "acknowledged"))
    assert phone.wait(7200) == []
    phone.alerts.end(WARM, phone.now_ms)
    assert phone.wait(7200) == ["Over: fridge"]
    assert phone.alerts.to_tell("phone") == []
    phone.begin(WARM)
    assert phone.wait(10) == ["fridge"]
    assert [alert.id for alert in phone.alerts.open()] == [2]


def test_an_alert_that_ended_before_it_could_be_told_is_still_told():
    phone = Phone()
    phone.begin(WARM)
    phone.alerts.end(WARM, 0)
    assert phone.wait(3700) == ["Over: fridge", "Reminder: fridge"]


def test_a_hundred_nodes_missed_over_a_heartbeat_make_few_messages_and_delay_no_threshold():
    phone, missed = Phone(), Random(1).sample(range(360), 100)
    for step in range(360):
        if step in missed:
            phone.begin(Subject(OFFLINE, f"node {step}"))
        if step == 300:
            phone.begin(WARM)
            assert phone.wait(10)[0].startswith("fridge")
        else:
            phone.wait(10)
    phone.wait(1800)
    assert len(phone.notices) <= 8
    assert sum(len(notice.news) for notice in phone.notices) == 101
    assert max(len(notice.body(UTC)) for notice in phone.notices) < 1000


def test_a_flapping_threshold_is_one_alert_and_few_messages():
    phone = Phone()
    for _ in range(60):
        phone.begin(WARM)
        phone.wait(30)
        phone.alerts.end(WARM, phone.now_ms)
        phone.wait(30)
    assert len(phone.notices) <= 8
    assert [alert.times for alert in phone.alerts.open()] == [60]


def test_a_clock_that_goes_back_holds_nothing_up():
    phone = Phone()
    phone.begin(WARM)
    phone.wait(10)
    phone.now_ms -= 10**9
    assert phone.wait(10) == ["Reminder: fridge"]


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
