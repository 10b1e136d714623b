import math
from random import Random

import numpy as np

from hushmote.series.reader import Reader
from hushmote.site.folder import Site
from hushmote.store.boards import BOOT_BITS
from tests.rigs.live_site import LiveSite

START_MS, HOUR_MS = 1_800_000_000_000, 3_600_000


def test_a_range_reads_the_same_whatever_was_read_before(tmp_path):
    channels = "channels = { temperature = {}, humidity = {} }"
    (site := Site(tmp_path)).config_file.write_text(f"[nodes.attic]\nperiod_s = 5\n{channels}")
    live = LiveSite(site, START_MS, lambda _, ms: [40 + 9 * math.sin(ms / 7e5), 20], lambda _: None)
    live.run_until(START_MS + 5 * HOUR_MS)
    store, chance = live.store, Random(1)
    (boot,) = store.boards.boots_of(store.chunks.spans(1)[0].boot >> BOOT_BITS)
    for node_ms in range(HOUR_MS, 5 * HOUR_MS, HOUR_MS // 3):  # a clock that drifts
        store.contacts.shift(boot.id, node_ms, chance.randrange(-9000, 9000))

    reader, wholes = Reader(store), {series: Reader(store).read(series) for series in (1, 2)}
    assert all(len(each) > 2000 for each in wholes.values())
    for _ in range(100):
        start_ms, end_ms = sorted(chance.sample(wholes[1].time_ms.tolist(), 2))
        for series, whole in wholes.items():
            part, wanted = reader.read(series, start_ms, end_ms), whole.between(start_ms, end_ms)
            np.testing.assert_equal(vars(part), vars(wanted))
            part.time_ms[:] = part.time_error_s[:] = 0  # they are the caller's own
