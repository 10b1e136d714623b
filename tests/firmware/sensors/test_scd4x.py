from hushmote_node.core.frame import CHECKSUM, NO_READING, OUT_OF_RANGE, POWER_UP
from hushmote_node.sensors import scd4x
from tests.firmware.sensors.bench import NO_ANSWER, Bench, Fault, near, sample
from tests.firmware.sensors.i2c_chips import Scd4x, with_checksums

MODELS = ("scd40", "scd41")


class Rig:
    """The node deep-sleeps, so each sample has a new driver."""

    def __init__(self, model, **options):
        self.bench = Bench()
        self.options = {"sda": 4, "scl": 5, "model": model}
        self.options.update(altitude_m=0, self_heating_c=0, self_calibration=True)
        self.options.update(options)
        self.plug_in()

    def plug_in(self):
        self.chip = Scd4x(self.bench, 0x62)
        self.chip.has_single_shot = self.options["model"] != "scd40"
        self.chip.power_up()

    def sample(self, *quantities, period_s=60):
        due_ms = self.bench.time_ms + period_s * 1000
        result = sample(self.bench, scd4x.create(self.bench, self.options), *(quantities or ["co2"]))
        self.bench.wait(due_ms - self.bench.time_ms)
        return result


def test_the_data_sheets_example_comes_out_after_one_sample_of_warming_up():
    for model in MODELS:
        rig = Rig(model)
        assert rig.sample() == Fault(POWER_UP)
        co2, temperature, humidity = rig.sample("co2", "temperature", "humidity")
        assert co2 == 500
        assert near(temperature, 25, 0.005)
        assert near(humidity, 37, 0.005)


def test_the_chip_is_set_up_once_and_keeps_up_with_its_shortest_period():
    for model, period_s in (("scd40", 35), ("scd41", 10)):
        rig = Rig(model)
        assert [rig.sample(period_s=period_s) for _ in range(20)] == [Fault(POWER_UP)] + [500] * 19
        assert rig.chip.stops == 1


def test_a_chip_that_lost_power_unseen_is_set_up_again():
    for model in MODELS:
        for altitude_m in (0, 1950):
            rig = Rig(model, altitude_m=altitude_m, self_heating_c=5.4, self_calibration=False)
            for _ in range(2):
                assert [rig.sample(), rig.sample()] == [Fault(POWER_UP), 500]
                settings = rig.chip.settings
                assert near(settings[Scd4x.ALTITUDE], altitude_m, 1)
                assert (settings[Scd4x.OFFSET], settings[Scd4x.SELF_CALIBRATION]) == (0x07E6, 0)
                rig.chip.power_up()
                rig.bench.wait(1000)


def test_a_chip_that_comes_back_works_again():
    for model in MODELS:
        rig = Rig(model)
        rig.sample()
        rig.bench.i2c_chips.clear()
        assert [rig.sample(), rig.sample()] == [NO_ANSWER] * 2
        rig.plug_in()
        rig.bench.wait(1000)
        assert [rig.sample(), rig.sample()] == [Fault(POWER_UP), 500]


def test_a_series_left_running_by_earlier_firmware_is_stopped():
    rig = Rig("scd41")
    rig.chip.next_in_series_ms = 30_000
    assert [rig.sample(), rig.sample()] == [Fault(POWER_UP), 500]


def test_an_scd40_that_is_asked_too_often_gives_each_measurement_once():
    rig = Rig("scd40")
    results = [rig.sample(period_s=10) for _ in range(11)]
    assert results[2:] == [Fault(NO_READING), Fault(NO_READING), 500] * 3


def test_a_bad_checksum_and_a_value_of_zero_are_faults():
    rig = Rig("scd41")
    rig.sample()
    rig.chip.measurement = b"\x01\xf5" + Scd4x.measurement[2:]
    co2, humidity = rig.sample("co2", "humidity")
    assert co2 == Fault(CHECKSUM)
    assert near(humidity, 37, 0.005)
    rig.chip.measurement = with_checksums(0, 0, 0)
    assert rig.sample("co2", "temperature") == [Fault(OUT_OF_RANGE)] * 2


def test_a_shot_that_is_late_by_the_nodes_clock_is_waited_for_and_never_mistaken_for_an_older_one():
    for answers_while_measuring in (False, True):
        rig = Rig("scd41")
        rig.bench.clock_rate, rig.chip.answers_while_measuring = 1.05, answers_while_measuring
        rig.bench.wait(2000)
        rig.sample()
        for ppm in (600, 700):
            rig.chip.write(b"\xe4\xb8")  # so that the shot before has finished with the old air
            rig.bench.wait(2)
            rig.chip.measurement = with_checksums(ppm, 0x6667, 0x5EB9)
            assert rig.sample() == ppm
        rig.chip.shot_ms = 7000
        assert rig.sample() == (Fault(NO_READING) if answers_while_measuring else NO_ANSWER)


def test_self_calibration_comes_after_44_hours_and_then_156_at_any_period():
    for period_s in (120, 1200):
        rig = Rig("scd41")
        while len(rig.chip.calibrated_ms) < 2:
            rig.sample(period_s=period_s)
        first_h, second_h = (time_ms / 3_600_000 for time_ms in rig.chip.calibrated_ms)
        assert 43.5 <= first_h <= 48
        assert 156 <= second_h - first_h <= 160.5


def test_self_calibration_follows_a_new_period_but_not_a_gap():
    rig = Rig("scd41")
    hours = []
    for period_s in (30, 30, 30, 30, 7200, 30, 30, 60, 60, 60):
        rig.sample(period_s=period_s)
        hours.append(rig.chip.settings[Scd4x.LATER_PERIOD])
    assert hours[3:] == [1560] * 6 + [780]
