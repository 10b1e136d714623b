import numpy as np
import pytest

from hushmote.config.general import ModelsConfig
from hushmote.config.settings import Kind, SiteConfig
from hushmote.store.marks import OWNER, Mark
from tests.gateway.analyses.faults.building import HOUR_MS, START_MS, Building, during, hours, room, swell

AT = hours(4)


def with_fault(kind):
    values, spoilt = room(AT), during(AT, 60, 65)
    if kind == "spike":
        spoilt = np.arange(len(AT)) == 3600
        values[spoilt] = 85
    elif kind == "noise":
        values += spoilt * np.random.default_rng(1).normal(0, 1.5, len(AT))
    elif kind == "offset":
        values += spoilt * 7
    else:
        values[spoilt] = values[spoilt][0] + (5 if kind == "stuck" else 0)
    return values, spoilt


@pytest.mark.parametrize("kind", ["spike", "noise", "stuck", "frozen", "offset"])
def test_a_lone_sensors_fault_is_marked_and_raises_one_event(kind):
    values, spoilt = with_fault(kind)
    site = Building().add("hall", AT, values, unit="°C").analyse()
    named = "stuck" if kind == "frozen" else kind
    assert (site.quality("hall")[spoilt] == f"fault:{named}").mean() > 0.9
    assert site.marked("hall")[~spoilt].sum() <= 3
    (event,) = site.events()
    assert (event.kind, event.node, event.announce) == ("fault", "hall", False)
    assert abs(event.time_ms - START_MS - 60 * HOUR_MS) <= 60_000
    assert event.message.startswith("hall temperature ")
    assert " °C" in event.message


def test_a_stuck_sensor_stays_marked_after_it_has_become_usual():
    at = hours(16, 300)
    site = Building().add("hall", at, np.where(at < 48, room(at), 25.5)).analyse()
    assert (site.marked("hall") == (at >= 48)).all()
    assert len(site.events()) == 1


def test_a_new_sensor_that_reads_one_value_for_an_hour_is_not_called_stuck():
    at = hours(1, 30)
    at = at[(at < 1) | ((at >= 1.5) & (at < 1.52))]
    site = Building().add("hall", at, np.where(at < 1, 21.0, 22.0), unit="°C").analyse()
    assert not (site.quality("hall") == "fault:stuck").any()


def drifting(config=None):
    at, site = hours(6, 300), Building(config)
    for seed in range(1, 5):
        site.add(f"room{seed}", at, room(at, seed))
    return at, site.add("hall", at, room(at) + (at - 96).clip(0) * 0.4).analyse()


def test_drift_is_found_from_neighbours_who_are_not_blamed():
    at, site = drifting()
    assert (site.quality("hall")[at >= 108] == "fault:drift").all()
    assert {event.node for event in site.events()} == {"hall"}


@pytest.mark.parametrize(
    "settings", [{"independent": frozenset({"hall/temperature"})}, {"off": frozenset({"faults"})}]
)
def test_the_owner_can_declare_a_channel_independent_or_turn_the_model_off(settings):
    _, site = drifting(SiteConfig({}, models=ModelsConfig(**settings)))
    assert not site.marked("hall").any()


def street(at, seed, sunny_days):
    """On a sunny afternoon, gusts and clouds move an unshielded sensor by degrees between readings."""
    sun = np.sin((at % 24 - 12) / 7 * np.pi).clip(0) * during(at % 24, 12, 19) * np.isin(at // 24, sunny_days)
    gusts = np.random.default_rng(seed).normal(0, 1, (2, len(at)))
    return (14 + 4 * np.sin((at - 9) / 12 * np.pi) + 0.1 * gusts[0] + sun * (4 + 1.3 * gusts[1])).round(2)


@pytest.mark.parametrize(("sensors", "sunny_days"), [(1, range(7)), (6, [0, 4, 6])])
def test_scatter_that_recurs_or_is_shared_is_weather_but_the_same_at_night_is_noise(sensors, sunny_days):
    at, site = hours(7, 300), Building()
    for seed in range(1, sensors):
        site.add(f"pole{seed}", at, street(at, seed, sunny_days))
    night = during(at, 120, 126)
    noise = night * np.random.default_rng(9).normal(0, 1.3, len(at))
    site.add("mast", at, street(at, 0, sunny_days) + noise).analyse()
    assert site.marked("mast")[night].mean() > 0.9
    assert [event.node for event in site.events() if event.time_ms > START_MS + 24 * HOUR_MS] == ["mast"]


def test_an_opened_window_is_no_fault():
    site = Building()
    for seed in range(1, 4):
        site.add(f"room{seed}", AT, room(AT, seed))
    aired = room(AT) - 8 * swell(AT, 58, 58.3, 0.12, 0.4) - 6 * swell(AT, 80, 82, 0.25, 0.8)
    assert not site.add("hall", AT, aired).analyse().events()


@pytest.mark.parametrize("period_s", [30, 300])
def test_a_freezers_cycles_doors_and_thaw_are_no_fault(period_s):
    at, site = hours(6, period_s), Building()
    for seed in range(1, 4):
        site.add(f"room{seed}", at, room(at, seed))
    cycles = 3 * np.abs(at / 0.9 % 1 * 2 - 1) * (1 - swell(at, 110, 200, 0.3, 1))
    doors = sum(12 * swell(at, start, start + 0.04, 0.04, 0.15) for start in (9, 31.2, 33, 57.5, 80, 104))
    freezer = -20 + cycles + doors + 38 * swell(at, 110, 200, 12, 1)
    assert not site.add("freezer", at, (freezer * 16).round() / 16).analyse().events()


def ordinary():
    chance = np.random.default_rng(2)
    daylight = (400 * np.sin((AT - 6) / 12 * np.pi)).clip(0).round()
    coarse = (room(AT) * 2).round() / 2
    yield "light", Kind.ANALOGUE, AT, daylight + 300 * (during(AT % 24, 19, 23) | during(AT, 51, 51.02))
    yield "temperature", Kind.ANALOGUE, AT, coarse
    changed = np.append(True, np.diff(coarse) != 0)
    yield "temperature", Kind.ANALOGUE, AT[changed], coarse[changed]
    irregular = np.sort(chance.uniform(0, 96, 700))
    yield "temperature", Kind.ANALOGUE, irregular, room(irregular)
    yield "temperature_setpoint", Kind.ANALOGUE, AT, np.where(during(AT, 50, 58), 30, 17)
    yield "battery", Kind.ANALOGUE, AT, (3.6 - AT / 2000).round(2)
    yield "co2", Kind.ANALOGUE, AT, 420 + 900 * swell(AT % 24, 9, 17, 1, 1) + chance.normal(0, 8, len(AT))
    yield "occupied", Kind.ANALOGUE, AT, during(AT % 24, 9, 17)
    for kind in (Kind.STATE, Kind.COUNTER, Kind.BINARY):
        yield "temperature", kind, AT, with_fault("spike")[0].round()


@pytest.mark.parametrize(("channel", "kind", "at", "values"), list(ordinary()))
def test_ordinary_channels_are_left_alone(channel, kind, at, values):
    assert not Building().add("hall", at, values, channel, kind).analyse().marked("hall", channel).any()


@pytest.mark.parametrize("values", [[20], [20, 1e300], [np.nan] * 5, [0] * 50, [1e300, -1e300] * 40])
def test_odd_series_cost_nothing(values):
    site = Building()
    for node in "abc":
        site.add(node, np.arange(len(values)) * 0.9, values).add(node, np.zeros(len(values)), values, "other")
    assert len(site.analyse().quality("a")) == len(values)


def test_the_owners_mark_wins_and_silences_the_event():
    values, _ = with_fault("stuck")
    site = Building().add("hall", AT, values)
    site.store.marks.add(Mark(1, START_MS + 59 * HOUR_MS, START_MS + 66 * HOUR_MS, "good", OWNER))
    assert not site.analyse().marked("hall").any()
    assert not site.events()
    assert {mark[-1] for mark in site.marks()[0]} == {OWNER, "faults"}
