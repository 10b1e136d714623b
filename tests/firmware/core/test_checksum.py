"""Flipped bits in each of the core's files."""

from hushmote_node.core.backlog import Backlog
from hushmote_node.core.counters import read_counters
from hushmote_node.core.flash import COUNTERS, PAGE_PREFIX, SETTINGS
from hushmote_node.core.limits import encode_limit
from hushmote_node.core.page import open_page
from hushmote_node.core.record import split
from hushmote_node.core.settings import Settings, decode_settings, load_settings, settings_file
from hushmote_node.core.wire import Malformed, pack, sized
from tests.firmware.rig import Flash, provisioned, raises, reporter_on, thermometer

RECORDS = [bytes(range(number, number + 40)) for number in range(8)]  # two blocks
PAGE = PAGE_PREFIX + "00000100000000"


def flips(flash, name, mask=1, step=1):
    """Puts each damaged form of a file in its place in turn."""
    sound = flash.files[name]
    for bit in range(0, 8 * len(sound), step):
        damaged = bytearray(sound)
        damaged[bit // 8] ^= mask << bit % 8 if mask == 1 else mask
        flash.files[name] = bytes(damaged)
        yield bit // 8


def backlog_with(records, flash):
    backlog = Backlog(flash, 128, 1, load_settings(flash))
    for record in records:
        backlog.append(record)
    backlog.spill()
    return backlog


def contents(flash):
    page = open_page(flash, PAGE)
    return page.boot, page.settings, page.base, page.end, list(split(b"".join(page.after(0))))


def test_no_flipped_bit_changes_what_a_page_holds():
    flash = provisioned()
    backlog_with(RECORDS, flash)
    for _ in flips(flash, PAGE, step=3):
        assert contents(flash) == (1, load_settings(flash), 0, 8, RECORDS)


def test_worse_damage_ends_a_page_early_and_changes_no_record():
    flash, kept = provisioned(), set()
    backlog_with(RECORDS, flash)
    for at in flips(flash, PAGE, 0x18, 56):
        if at >= 2 and not raises(Malformed, open_page, flash, PAGE):
            records = contents(flash)[-1]
            assert records == RECORDS[: len(records)]
            kept.add(len(records))
    assert kept == {0, 6}


def test_a_bit_that_flips_while_its_page_is_open_is_corrected_too():
    flash = provisioned()
    backlog = backlog_with(RECORDS, flash)
    sound = backlog.offer(200).records
    for _ in flips(flash, PAGE, step=67):
        assert backlog.offer(200).records == sound


def test_a_page_of_the_first_release_is_read_and_gains_checksums_when_it_grows():
    flash = provisioned()
    settings, records = load_settings(flash), b"".join(map(sized, RECORDS))
    flash.files[PAGE] = pack(1) + sized(settings) + pack(0, 8) + records
    assert contents(flash)[-1] == RECORDS
    backlog = Backlog(flash, 128, 1, settings, [8, 8, b"", 0, 0, False, None])
    backlog.append(b"more")
    backlog.spill()
    assert list(split(b"".join(backlog.front()[0].after(0)))) == RECORDS + [b"more"]
    for _ in flips(flash, PAGE, step=67):
        assert contents(flash)[-1] == RECORDS + [b"more"]


def test_no_flipped_bit_makes_a_node_repeat_a_counter_and_worse_stops_it():
    flash = provisioned()
    reporter_on(flash)
    sound = flash.files[COUNTERS]
    assert {read_counters(flash) for _ in flips(flash, COUNTERS)} == {(1, 1024)}
    flash.files[COUNTERS] = sound
    assert all(raises(Malformed, read_counters, flash) for _ in flips(flash, COUNTERS, 0x18, 8))


def test_no_flipped_bit_changes_the_settings_and_worse_stops_the_node():
    watched = thermometer()
    watched.limits = encode_limit((1, 2500, 2400, 2))
    for channels in ([thermometer()] * 2, [thermometer(), watched]):
        settings = Settings(8, 60, 600, 0, channels).encode()
        flash = Flash({SETTINGS: settings})  # as release 0.1.0 wrote them
        assert load_settings(flash) == settings
        assert decode_settings(flash.files[SETTINGS]).encode() == settings, "as that release reads them"
        for _ in flips(flash, SETTINGS):
            assert load_settings(flash) == settings
            assert flash.files[SETTINGS] == settings_file(settings)
        assert all(raises(Malformed, load_settings, flash) for _ in flips(flash, SETTINGS, 0x18, 8))
