from random import Random

from hushmote.series.clock import utc_at
from hushmote.series.reader import reaches
from hushmote.store.boards import BOOT_BITS, BootRow
from hushmote.store.chunks import Chunk, Form
from hushmote.store.contacts import Contact
from hushmote.store.store import Store

DAY_MS = 86_400_000


def test_a_reach_holds_all_that_the_clock_map_dates_and_little_more():
    chance, dated = Random(1), {}
    with Store.in_memory() as store:
        board = store.boards.add("print", "office", 1, 1, 0.05)
        for number in range(1, 200):
            boot, rate = board.id << BOOT_BITS | number, chance.uniform(0.95, 1.05)
            store.boards.save_boot(BootRow(boot, 0, 9 * DAY_MS, rate))
            for node_ms in chance.sample(range(9 * DAY_MS), 0 if number % 10 == 5 else chance.randint(1, 4)):
                store.contacts.add(boot, Contact(node_ms, number * 10 * DAY_MS + node_ms * 51 // 50, 0))
            series = store.series.ensure("office", f"channel {number}", "analogue", "").id
            first_ms, last_ms = sorted(chance.sample(range(9 * DAY_MS), 2))
            store.chunks.add(Chunk(series, boot, first_ms, last_ms, Form.LINE, None, 2, b""))
            dated[series] = boot, first_ms, last_ms
        reach = reaches(store, store.devices.recent)
        for series, (boot, first_ms, last_ms) in dated.items():
            ((_, start_ms, end_ms),) = reach(series)
            assert 0 <= utc_at(store, boot, first_ms) - start_ms < 1.1 * DAY_MS
            assert 0 <= end_ms - utc_at(store, boot, last_ms) < 1.1 * DAY_MS
