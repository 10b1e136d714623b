from zoneinfo import ZoneInfo

import pytest

from hushmote.config.parsing import load_config
from hushmote.config.settings import NodeConfig, SiteConfig
from hushmote.errors import UserError
from hushmote.reports.sending import next_period
from hushmote.times import iso, parse_iso

ROME = SiteConfig({"a": NodeConfig("a", ())}, declared_time_zone=ZoneInfo("Europe/Rome"))


@pytest.mark.parametrize(
    ("every", "sent", "now", "period"),
    [
        ("month", "1970-01-01", "2027-04-10", "2027-02-28T23 2027-03-31T22"),
        (
            "month",
            "1970-01-01",
            "2027-03-31T23:00",
            "2027-01-31T23 2027-02-28T23",
        ),  # March's history is not in
        ("month", "2027-03-31T22:00", "2027-04-10", "2027-03-31T22 2027-04-30T22"),
        ("month", "2026-12-31T23:00", "2027-04-10", "2026-12-31T23 2027-01-31T23"),  # the gateway was off
        ("month", "2027-03-31T12:00", "2027-04-10", "2027-03-31T22 2027-04-30T22"),  # sent in another zone
        ("month", "2099-01-01", "2027-04-10", "2027-02-28T23 2027-03-31T22"),  # by a wrong clock
        ("week", "2027-03-21T23:00", "2027-03-23", "2027-03-21T23 2027-03-28T22"),
    ],
)
def test_each_period_follows_the_last_and_waits_for_its_history(every, sent, now, period):
    span, due_ms = next_period(ROME, every, parse_iso(sent), parse_iso(now))
    assert " ".join(iso(each)[:13] for each in span) == period
    assert due_ms - span.end_ms == 2 * 3_600_000


def test_a_report_for_nobody_is_refused(tmp_path):
    (path := tmp_path / "site.toml").write_text('[reports.all]\nevery = "month"\n')
    with pytest.raises(UserError, match="would go to nobody"):
        load_config(path)
    path.write_text(path.read_text() + '[alerts]\nnotify = "json://127.0.0.1"\n')
    assert load_config(path).reports[0].notify == ("json://127.0.0.1",)
