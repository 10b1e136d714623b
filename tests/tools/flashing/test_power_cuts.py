from benchmarks.power_cuts import STOCK_IMAGE, measure
from tests.conftest import ROOT, provided


def test_a_node_comes_through_power_cuts_with_all_that_was_in_flash():
    counts = measure(cuts=12, image=ROOT / STOCK_IMAGE, qemu=provided("qemu-system-arm"))
    assert counts.failures == ()
    assert (counts.cuts, counts.failed_boots, counts.reused_nonces, counts.lost_records) == (12, 0, 0, 0)
    assert counts.in_backlog_writes
    assert counts.in_update_writes
    assert counts.records_in_flash
