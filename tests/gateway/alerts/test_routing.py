"""Who is told of what, and when."""

from datetime import datetime
from random import Random
from zoneinfo import ZoneInfo

import pytest

from hushmote.alerts.engine import note_part
from hushmote.config.parsing import load_config
from hushmote.config.settings import Kind
from hushmote.daemon.alert_messages import dashboard_url
from hushmote.errors import UserError
from hushmote.ingest.devices.observation import Reading
from hushmote.store.alerts import OFFLINE, Alerts, Subject
from tests.gateway.alerts.phones import Phones

FRIDGE, FREEZER, HALL = (f"bthome:A4:C1:38:01:02:0{number}" for number in range(3))
SITE = f"""
local.time_zone = "Europe/Rome"
building.rooms.Pharmacy.nodes = ["fridge", "freezer"]
devices.fridge = {{ id = "{FRIDGE}", timeout_s = 604800 }}
devices.freezer = {{ id = "{FREEZER}", timeout_s = 604800 }}
devices.door1 = {{ id = "{HALL}", timeout_s = 604800 }}
[thresholds]
vaccines = {{ room = "Pharmacy", channel = "temperature", below = 2, above = 8, severity = "critical" }}
stuffy = {{ channel = "co2", above = 1000, severity = "info" }}
"left open" = {{ channel = "door", above = 0 }}
[alerts]
notify = "json://manager"
dashboard_url = "https://clinic.example/"
"""
ROUTES = """
[alerts.routes]
day = { threshold = "vaccines", days = "Mon-Fri", hours = "08:00-18:00", notify = "json://nurse" }
air = { threshold = "stuffy", notify = "json://caretaker" }
[alerts.routes.night]
threshold = "vaccines"
hours = "18-8"
days = "mon-fri"
notify = "json://on call"
escalate = "json://doctor"
"""
WARM = "CRITICAL: fridge temperature is above 8 °C (vaccines)"


def clinic_at(folder, local_time, declared=SITE + ROUTES):
    """1 March 2027 is a Monday."""
    clinic = Phones(folder, declared)
    time_s = datetime.fromisoformat(f"2027-{local_time}").replace(tzinfo=ZoneInfo("Europe/Rome")).timestamp()
    clinic.jump(int(time_s) * 1000 - clinic.now_ms)
    for device in (FRIDGE, FREEZER):
        clinic.hear(device, temperature=5)
    clinic.hear(HALL, co2=Reading(500, "ppm"), door=Reading(0, "", Kind.BINARY))
    assert clinic.told() == []
    return clinic


@pytest.mark.parametrize(
    ("local_time", "person"),
    [
        ("03-01 08:00", "nurse"),
        ("03-01 18:00", "on call"),
        ("03-06 07:59", "on call"),  # Friday's night
        ("03-06 08:00", "manager"),
        ("03-01 07:59", "manager"),  # Sunday's
        ("03-29 08:00", "nurse"),  # in summer time
    ],
)
def test_an_excursion_goes_to_whoever_is_on_duty(tmp_path, local_time, person):
    clinic = clinic_at(tmp_path, local_time)
    clinic.hear(FRIDGE, temperature=9.4)
    assert clinic.told() == [f"{person}: {WARM}"]


def test_a_night_goes_from_one_person_to_the_next_until_somebody_acknowledges(tmp_path):
    clinic = clinic_at(tmp_path, "03-02 07:30")
    clinic.hear(FRIDGE, temperature=9.4)
    assert clinic.told(899) == [f"on call: {WARM}"]
    clinic.restart()
    clinic.hear(FRIDGE, temperature=11.25)
    assert clinic.told(1) == [f"doctor: Not acknowledged: {WARM}"]
    assert clinic.texts[-1].body.splitlines() == [
        "[1] fridge temperature is above 8 °C (vaccines). It read 9.4 °C, and now reads 11.25 °C."
        " In Pharmacy, since Tue 2 Mar 07:30 CET.",
        "This repeats until it is acknowledged on the dashboard:",
        "https://clinic.example/",
    ]
    assert (clinic.told(899), clinic.told(1)) == ([], [f"nurse: {WARM}"])
    clinic.engine.acknowledge([1], "Ana", "moved the stock", clinic.now_ms)
    assert clinic.told(7200) == []
    clinic.hear(FRIDGE, temperature=5)
    assert sorted(it.partition(": Over: ")[0] for it in clinic.told(7200)) == ["doctor", "nurse", "on call"]
    assert "It was acknowledged by Ana: moved the stock." in clinic.texts[-1].body
    assert list(map(str, clinic.store.table(Alerts).get(1).responses)) == [
        "escalated: told notifier 5 (json), of [alerts.routes.night]",
        "acknowledged by Ana: moved the stock",
    ]
    wakes = clinic.wakes
    assert (clinic.told(7200), clinic.wakes) == ([], wakes)


@pytest.mark.parametrize(("acknowledged", "escalates"), [(True, False), (False, True)])
def test_an_excursion_that_is_over_escalates_unless_it_is_acknowledged(tmp_path, acknowledged, escalates):
    clinic = clinic_at(tmp_path, "03-02 02:00")
    clinic.hear(FRIDGE, temperature=9)
    clinic.told(60)
    clinic.hear(FRIDGE, temperature=5)
    clinic.engine.acknowledge([1] * acknowledged, "", "", clinic.now_ms)
    assert any(it.startswith("doctor") for it in clinic.told(3000)) == escalates


def test_information_goes_once_to_its_own_person_and_a_door_is_said_to_be_open(tmp_path):
    clinic = clinic_at(tmp_path, "03-01 09:00")
    clinic.hear(HALL, co2=Reading(1200, "ppm"), door=Reading(1, "", Kind.BINARY))
    assert clinic.told(3600) == [
        "manager: door1 is open (left open)",
        "caretaker: door1 co2 is above 1000 ppm (stuffy)",
        "manager: Reminder: door1 is open (left open)",
    ]
    assert clinic.texts[0].body.startswith("[2] door1 is open (left open). Since Mon 1 Mar 09:00 CET.\n")


def test_a_fridge_that_falls_silent_is_critical_and_reaches_its_route_too(tmp_path):
    clinic = clinic_at(tmp_path, "03-01 09:00", SITE + ROUTES.replace('"json://caretaker"', "[]"))
    for node in ("fridge", "door1"):
        clinic.engine.begin(Subject(OFFLINE, node), f"{node} is offline", clinic.now_ms)
    assert sorted(clinic.told(1)) == [
        "manager: CRITICAL: fridge is offline",
        "manager: door1 is offline",  # though its CO₂ goes to nobody
        "nurse: CRITICAL: fridge is offline",
    ]


def test_a_route_whose_notifier_stays_down_hands_over(tmp_path):
    clinic = clinic_at(tmp_path, "03-01 09:00")
    clinic.broken.add("nurse")
    clinic.hear(FRIDGE, temperature=9)
    note_part(clinic.engine, "notifier 2 (json)", "it failed", clinic.now_ms)
    assert (clinic.told(59), clinic.told(2)) == ([], [f"manager: {WARM}", "manager: it failed"])
    clinic.broken.clear()
    assert f"nurse: {WARM}" in clinic.told(30)


@pytest.mark.parametrize("trouble", ["storm", "hung", "broken"])
def test_a_critical_alert_waits_behind_nothing(tmp_path, trouble):
    clinic = clinic_at(tmp_path, "03-06 12:00")
    if trouble != "storm":
        getattr(clinic, trouble).add("manager")
    clinic.hear(FREEZER, temperature=9)
    for is_open in (1, 0) * 20:
        clinic.hear(HALL, door=Reading(is_open, "", Kind.BINARY))
        clinic.told(7)
    clinic.broken.clear()
    clinic.hear(FRIDGE, temperature=9)
    assert clinic.told()[0].startswith(f"manager: {WARM}")


def test_a_critical_alert_that_flaps_makes_few_messages_and_is_never_left_as_over(tmp_path):
    clinic = clinic_at(tmp_path, "03-06 12:00")
    for _ in range(60):
        clinic.hear(FRIDGE, temperature=9)
        clinic.told(0)
        assert "Over" not in clinic.texts[-1].title
        clinic.told(30)
        clinic.hear(FRIDGE, temperature=5)
        clinic.told(30)
    assert len(clinic.texts) <= 14


def test_a_snooze_holds_back_one_node_until_its_end(tmp_path):
    clinic = clinic_at(tmp_path, "03-02 02:00")
    clinic.engine.snooze("fridge", clinic.now_ms + 3_600_000, "Ana", "defrosting", clinic.now_ms)
    for value in (9, 5, 12):
        clinic.hear(FRIDGE, temperature=value)
        assert clinic.told(1000) == []
    clinic.hear(FREEZER, temperature=9)
    assert clinic.told(599) == [f"on call: {WARM.replace('fridge', 'freezer')}"]
    clinic.engine.acknowledge([2, 3], "", "", clinic.now_ms)
    assert clinic.told(1) == [f"on call: {WARM}"]
    assert "It outlasted a snooze." in clinic.texts[-1].body
    assert (clinic.told(899), clinic.told(1)) == ([], [f"doctor: Not acknowledged: {WARM}"])


@pytest.mark.parametrize("seed", range(20))
def test_whatever_the_routes_each_alert_reaches_somebody_at_once(tmp_path, seed):
    chance = Random(seed)
    conditions = ['threshold = "vaccines"', 'kind = "offline"', 'room = "Pharmacy"', 'severity = "warning"']
    conditions += [
        'nodes = "d*"',
        'days = "sat-tue"',
        f'hours = "{chance.randrange(12)}:30-{chance.randrange(12)}"',
    ]
    routes = [
        "\n".join([f'[alerts.routes.r{at}]\nnotify = "json://{at}"', *chance.sample(conditions, 2), ""])
        for at in range(4)
    ]
    clinic = clinic_at(
        tmp_path, f"03-0{chance.randint(1, 7)} {chance.randrange(24):02}:00", SITE + "".join(routes)
    )
    clinic.hear(FRIDGE, temperature=9)
    clinic.hear(HALL, co2=Reading(1200, "ppm"), door=Reading(1, "", Kind.BINARY))
    clinic.engine.begin(Subject(OFFLINE, "freezer"), "offline", clinic.now_ms)
    clinic.engine.begin(Subject("down", name="disk"), "full", clinic.now_ms)
    clinic.told(1)
    assert {line[:3] for it in clinic.texts for line in it.body.splitlines()} >= {
        f"[{n}]" for n in range(1, 6)
    }


def test_a_critical_alert_cannot_be_routed_to_nobody(tmp_path):
    clinic = clinic_at(tmp_path, "03-01 09:00", SITE + 'routes.quiet = { kind = "threshold", notify = [] }')
    clinic.hear(HALL, door=Reading(1, "", Kind.BINARY))
    clinic.hear(FRIDGE, temperature=9)
    assert clinic.told() == [f"manager: {WARM}"]


@pytest.mark.parametrize(
    ("old", "new", "problem"),
    [
        ('notify = "json://manager"', "", "each alert that no route takes"),
        ('"stuffy", notify', '"stufy", notify', "Did you mean `stuffy`"),
        (', notify = "json://caretaker"', "", "`notify` is missing"),
        ("18-8", "6pm-8am", "24-hour clock"),
        ("18-8", "8-8", "24-hour clock"),
        ("Mon-Fri", "weekdays", "is not a day"),
        ("json://doctor", "hunter2", "must be an Apprise URL"),
    ],
)
def test_a_mistake_in_a_route_is_named(tmp_path, old, new, problem):
    (file := tmp_path / "site.toml").write_text((SITE + ROUTES).replace(old, new))
    with pytest.raises(UserError, match=rf"line \d.*{problem}"):
        load_config(file)


def test_the_link_is_where_the_dashboard_listens_and_holds_no_token(tmp_path):
    table = '[http]\ntoken = "aaaaaaaaaaaaaaaaaaaa"\nlisten = ["127.0.0.1", "192.0.2.7"]'
    (file := tmp_path / "site.toml").write_text(table)
    assert dashboard_url(load_config(file)) == "http://192.0.2.7:8470/"


def test_what_was_acknowledged_or_snoozed_in_a_restored_backup_reaches_people_again(tmp_path):
    clinic = clinic_at(tmp_path, "03-01 20:00")
    clinic.hear(FRIDGE, temperature=9.4)
    assert clinic.told() == [f"on call: {WARM}"]
    clinic.engine.acknowledge([1], "Ana", "", clinic.now_ms)
    clinic.engine.snooze("freezer", clinic.now_ms + 86_400_000, "Ana", "", clinic.now_ms)
    assert clinic.told(7200) == []
    clinic.store.note_replacement(clinic.now_ms)
    clinic.restart(in_doubt=True)
    assert clinic.told() == [f"on call: {WARM}"]  # and the doctor only if nobody responds to this
    assert "It was in force in the backup that was restored." in clinic.texts[-1].body
    assert not clinic.engine.snoozed
