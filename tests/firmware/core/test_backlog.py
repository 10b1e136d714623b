import random

from hushmote_node.core.backlog import Backlog
from hushmote_node.core.history import LineCoder
from hushmote_node.core.page import Page, as_blocks
from hushmote_node.core.rebuilding import Line
from hushmote_node.core.record import bound_at, split
from hushmote_node.core.settings import load_settings
from tests.firmware.rig import PowerCut, between, provisioned


def backlog_on(flash, boot=1, max_pages=128):
    return Backlog(flash, max_pages, boot, load_settings(flash))


def drain(backlog):
    records = []
    while True:
        history = backlog.offer(200)
        if not history:
            return records
        records += [(history.boot, record) for record in split(history.records)]
        backlog.settle(history.through, history.through)


def test_records_stay_until_they_are_safe_and_are_sent_again_if_the_gateway_lost_them():
    backlog = backlog_on(provisioned())
    for record in (b"one", b"two", b"three"):
        backlog.append(record)
    assert backlog.offer(200).through == 3
    backlog.settle(3, 1)
    assert backlog.offer(200).records == b""
    backlog.settle(1, 1)
    again = backlog.offer(200)
    assert (again.after, again.from_oldest, list(split(again.records))) == (1, True, [b"two", b"three"])
    backlog.settle(3, 3)
    assert backlog.offer(200) is None


def test_what_was_spilled_outlasts_a_power_cut_and_comes_in_order():
    flash, expected = provisioned(), []
    for boot in (1, 2, 3):
        backlog = backlog_on(flash, boot)
        for number in range(300):
            expected.append((boot, ("record %d" % number).encode()))
            backlog.append(expected[-1][1])
        backlog.spill()
        backlog.append(b"only in memory")
    assert drain(backlog_on(flash, 4)) == expected
    assert len(flash.names()) == 2


def test_a_power_cut_at_any_write_of_a_coarsening_loses_nothing_that_was_in_flash():
    for writes in range(17, 27):
        random.seed(writes)
        flash, samples = provisioned(), []
        backlog = backlog_on(flash, max_pages=5)
        coder = LineCoder(0, 10, 0, 64, backlog.append)
        flash.writes_left = writes
        try:
            while True:
                in_flash = coder.first - sum(Line(record, 10).count for record in split(backlog.tail.records))
                samples += [2000 + between(-25, 25) for _ in range(32)]
                coder.add(samples[-32:])
        except PowerCut:
            pass

        later = backlog_on(flash, 2, max_pages=5)
        later.append(b"\x00\x00\x00\x01\x00")
        later.spill()  # which makes room once more
        covered = set()
        for line in [Line(record, 10) for boot, record in drain(later) if boot == 1]:
            for number, value in enumerate(line.samples(), line.first):
                assert abs(value - samples[number]) <= bound_at(10, line.level)
                covered.add(number)
        assert covered >= set(range(in_flash))


def test_a_full_backlog_drains_though_its_first_page_claims_the_positions_of_the_others():
    flash = provisioned()
    for name, base, end in [("00000000", 0, 900)] + [("%08x" % at, at, at + 1) for at in range(1, 5)]:
        page = Page(1, load_settings(flash), base, end)
        page.write(flash, "page-000001" + name, as_blocks([b"\x01\x00"]))
    backlog = backlog_on(flash, 2, 5)
    backlog.append(b"\x00new")
    backlog.spill()
    assert drain(backlog)[-1] == (2, b"\x00new")
