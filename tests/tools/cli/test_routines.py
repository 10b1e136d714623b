import json
from datetime import UTC, datetime

import pytest

from hushmote.actions.history import record
from hushmote.daemon.session import session
from hushmote.site.folder import Site
from hushmote.times import iso
from tests.rigs.office import FROM_LIFT_S, START_MS, TO_LIFT_S, Office

DAY = 86_400_000


@pytest.fixture(scope="module")
def office(tmp_path_factory):
    office = Office(seed=1)
    office.folder = (site := Site(tmp_path_factory.mktemp("office")).ensure()).folder
    site.config_file.write_text(office.site_toml())
    with session(site) as call:
        for points in office.points():
            call(record, points)
    return office


def test_the_fit_recovers_the_regressions_that_made_the_office(office, hushmote):
    fits = json.loads(hushmote("routines", "--json", "--site", office.folder))["regressions"]
    for kind, truths_s in (("to_lift", TO_LIFT_S), ("from_lift", FROM_LIFT_S)):
        fit = fits[kind]
        for true_s, fitted_s, margin_s in zip(truths_s, fit["coefficients_s"], fit["margins_s"], strict=True):
            assert abs(fitted_s - true_s) <= margin_s < true_s / 3


def test_routines_are_listed_in_plain_words(office, hushmote):
    listed = hushmote("routines", "--node", "A305 light", "--site", office.folder)
    assert "After A305 light turns off, lift floor becomes 3 " in listed
    assert "A304" not in listed
    assert "Did you mean `lift`" in hushmote(
        "routines", "--node", "lfit", "--site", office.folder, fails=True
    )
    assert "less likely than 10%" in " ".join(hushmote("routines", "--help").split())


def test_a_trail_leads_from_the_entrance_to_the_first_arrivals_room(office, hushmote):
    rides = [(day, at_s, room) for day, (at_s, room, by_lift) in office.first_in.items() if by_lift][:10]
    traced = 0
    for day, at_s, room in rides:
        date = datetime.fromtimestamp((START_MS + day * DAY) / 1000, UTC).date()
        steps = json.loads(hushmote("trail", "--day", date, "--json", "--site", office.folder))["steps"]
        assert (steps[0]["node"], steps[0]["time"]) == ("entrance", iso(START_MS + int(at_s * 1000)))
        traced += steps[-1].get("room") == room.name
    assert traced >= 8
    assert "Nothing happened at entrance" in hushmote("trail", "--day", "2020-01-01", "--site", office.folder)


@pytest.mark.parametrize(
    ("option", "value", "problem"),
    [
        ("--day", "1/3/27", "not a day"),
        ("--day", "9999-12-31", "not a day"),
        ("--after", "25:00", "not a time"),
        ("--from", "entrace", "`entrance`"),
    ],
)
def test_a_trail_explains_a_wrong_option(office, hushmote, option, value, problem):
    assert problem in hushmote("trail", option, value, "--site", office.folder, fails=True)


def test_an_empty_site_says_so(tmp_path, hushmote):
    assert "Nothing is unusual until" in hushmote("routines", "--site", tmp_path)
    assert "No event set off a routine" in hushmote("trail", "--site", tmp_path)


def test_a_new_threshold_and_a_declared_state_apply_to_a_file_already_imported(tmp_path, hushmote):
    rows = ["time,node,lux,floor"]
    for visit in range(40):
        at_ms = START_MS + visit * 43_200_000 + visit**2 % 17 * 600_000
        rows += [f"{iso(at_ms)},hall,400,", f"{iso(at_ms + 900_000)},hall,3,"]
        rows += [f"{iso(at_ms + 960_000)},lift,,2", f"{iso(at_ms + 5_000_000)},lift,,1"]
    (file := tmp_path / "log.csv").write_text("\n".join(rows))
    hushmote("import", file, "--site", site := tmp_path / "site")
    assert "No routine" in hushmote("routines", "--site", site)
    declared = (
        '[thresholds.lit]\nchannel = "lux"\nabove = 100\n[nodes.lift]\nchannels.floor = { kind = "state" }'
    )
    (site / "site.toml").write_text(declared)
    assert "After hall lux goes below its lit threshold, lift floor becomes 2" in hushmote(
        "routines", "--site", site
    )
    trail = hushmote("trail", "--day", "2024-01-09", "--site", site)
    assert "hall lux goes below" in trail
    assert "00:26:00  lift floor becomes 2" in trail
