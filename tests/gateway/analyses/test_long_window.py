import numpy as np
import pytest

from hushmote.analyses.forecasts.long_window import LongWindow
from hushmote.analyses.forecasts.window import Window
from hushmote.config.settings import SiteConfig
from hushmote.series.samples import Samples
from hushmote.store.store import Store
from hushmote_models.forecast import BIN_MS, DAY, HOUR, REACH

END = 20_000 * DAY - 2 * HOUR
CONFIG = SiteConfig({})


class Patchy:
    """Reads other values each time, with gaps shorter and longer than a reading stands for."""

    def __init__(self, seed):
        self.chance = np.random.default_rng(seed)

    def pages(self, series, start_ms, end_ms):
        time_ms = start_ms + np.cumsum(self.chance.choice([1, 1, 1, 2, 19, 21, 22, 50], 400)) * BIN_MS
        time_ms = time_ms[time_ms < end_ms]
        return [Samples.of(time_ms, self.chance.normal(size=len(time_ms)))] if len(time_ms) else []


def channels(count):
    with Store.in_memory() as store:
        return [store.series.ensure(f"node {at}", "temperature", "analogue", "°C") for at in range(count)]


def assert_alike(past, plain):
    bins = np.arange(plain.first - HOUR, plain.end + HOUR)
    for some in (bins, bins[::37], bins[:3600].reshape(-1, 240)[:, [239, 5, 30]]):
        for fresh in (False, True):
            np.testing.assert_array_equal(past.reading(some, fresh), plain.reading(some, fresh))
            np.testing.assert_array_equal(past.standing(some, fresh), plain.standing(some, fresh))


@pytest.mark.parametrize("count", [3, 130])
def test_pages_give_the_same_bins_as_one_array_while_days_pass(tmp_path, count):
    windows = LongWindow(series := channels(count), END, tmp_path), Window(series, END, REACH)
    for turn, (by, back) in enumerate([(0, REACH), (19, 5), (1, 1), (1, 30), (DAY, 0), (7, 3 * DAY)]):
        for window in windows:
            window.slide(window.end + by)
            if back:
                window.read_all(Patchy(turn), window.end - back)
        assert_alike(*(window.past(CONFIG) for window in windows))
    assert not list(tmp_path.iterdir())


def test_rows_are_taken_over_from_another_window(tmp_path):
    series = channels(3)
    old, new, plain = (
        LongWindow(series, END, tmp_path),
        LongWindow(series, END, tmp_path),
        Window(series, END, REACH),
    )
    for window in (old, plain):
        window.read_all(Patchy(1))
    new.copy_rows([0, 2], old, [2, 1])
    plain.values[:] = [plain.values[2].copy(), np.full(REACH, np.nan), plain.values[1].copy()]
    assert_alike(new.past(CONFIG), plain.past(CONFIG))
