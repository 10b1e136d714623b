"""Firmware over the air, between the real pipeline, core, maintenance and loader."""

import stat
from dataclasses import replace
from pathlib import Path

import pytest

from hushmote.config.settings import ChannelConfig, Kind
from hushmote.ingest.summary import summarise
from tests.ceiling import Ceiling, files_in, firmware
from tests.world import DAY, HOUR, MINUTE, ROOM, THERMOMETER

OLD, NEW = firmware(0), firmware(1)
LARGE = firmware(2, sizes=(9000, 14_000, 11_000))
QUICK = replace(THERMOMETER, heartbeat_s=60)


@pytest.fixture
def ceiling(tmp_path, monkeypatch):
    worlds = []

    def make(**options):
        worlds.append(world := Ceiling(tmp_path / str(len(worlds)), monkeypatch, **options))
        world.run(MINUTE)
        return world

    yield make
    for world in worlds:
        world.store.close()


def shown(world):
    return summarise(world.store, world.site_config(), [world.key], world.now_ms)[0].update


@pytest.mark.parametrize("deep_sleep", [False, True])
@pytest.mark.parametrize("frame_size", [60, 66, 84, 140, 250])
def test_an_update_crosses_a_lossy_link_and_costs_no_history(ceiling, frame_size, deep_sleep):
    world = ceiling(
        seed=frame_size, frame_size=frame_size, deep_sleep=deep_sleep, loss=0.15, repeat=0.05, delay=0.02
    )
    world.run(20 * MINUTE)
    world.update(NEW)
    assert shown(world) == "waiting"
    assert world.run_update() == shown(world) == "done"
    assert (world.slot, world.starts, files_in("slot_a")) == ("slot_b", [OLD, NEW], OLD)
    world.finish()
    assert world.check_history() == []
    world.check_frames()
    assert len(world.events("update_started")) == len(world.events("updated")) == 1


def test_only_files_that_changed_are_sent_and_old_ones_are_removed(ceiling):
    world = ceiling(config=QUICK)
    for files in (LARGE, LARGE | {"wiring.json": b"rewired"}, {"wiring.json": b"frozen"}):
        world.fetching_frames = 0
        world.update(files)
        assert world.run_update() == "done"
        assert files_in(world.slot) == files
        assert (world.fetching_frames > 150) if files is LARGE else (world.fetching_frames < 5)
    assert not Path(world.slot, "hushmote_node").exists(), "it would hide the frozen package"


def test_a_power_cut_at_any_write_leaves_a_node_that_boots_and_finishes(ceiling):
    def updated(files, cut_after):
        world = ceiling(config=QUICK)
        world.update(files)
        began = world.files.changes
        world.files.cut_at = cut_after and began + cut_after
        outcome = world.run_update()
        assert all(started in (OLD, files) for started in world.starts)
        world.check_frames()
        world.store.close()
        return outcome, world.starts[-1], world.files.changes - began

    for files, outcome in ((NEW, "done"), (firmware(0, "crashes", (40,)), "failed")):
        writes = updated(files, None)[2]
        assert writes > 50
        for cut_after in range(1, writes + 1):
            assert updated(files, cut_after)[:2] == (outcome, files if outcome == "done" else OLD), cut_after


def test_a_download_goes_on_from_where_it_was_after_any_interruption(ceiling):
    smooth = ceiling(config=QUICK)
    smooth.update(LARGE)
    smooth.run_update()

    world = ceiling(config=QUICK, deep_sleep=True)
    world.update(LARGE)
    interruptions = [world.kill_gateway, world.reboot_node, world.cut_gateway_power]
    for count, interrupt in enumerate(interruptions, 1):
        world.run(HOUR, lambda count=count: world.fetching_frames >= 35 * count)
        assert shown(world).startswith("sending")
        interrupt()
    world.connected = False
    world.run(3 * HOUR)
    world.connected = True
    assert world.run_update() == "done"
    assert files_in(world.slot) == LARGE
    assert world.fetching_frames <= smooth.fetching_frames + 15


def test_history_keeps_flowing_during_a_download_in_the_smallest_frames(ceiling):
    world = ceiling(config=replace(ROOM, period_s=1, heartbeat_s=60), frame_size=60)
    world.update(LARGE)
    world.run(HOUR, lambda: world.fetching_frames)
    before, waiting = len(world.stored()), []
    world.after_sample = lambda readings: waiting.append(world.reporter.backlog.unsent)
    world.run(HOUR, lambda: world.progress.reached > 30_000)
    assert len(waiting) > 20
    assert max(waiting) < 40
    assert len(world.stored()) > before + len(waiting)


@pytest.mark.parametrize("deep_sleep", [False, True])
@pytest.mark.parametrize(
    ("behaviour", "why", "logged"),
    [
        (
            "does not import",
            "crashed",
            "went back: ImportError: no module named 'hushmote_node.gone' at ceiling.py",
        ),
        ("crashes", "crashed", "went back: crashed"),
        ("hangs", "hung", "went back: hung"),
        ("hangs, feeding the watchdog", "hung", "went back: hung"),
        ("browns out", "kept restarting", "went back: restarting"),
        ("wrong password", "could not reach the gateway", "went back: unheard"),
    ],
)
def test_bad_firmware_is_left_reported_and_not_offered_again(ceiling, behaviour, why, logged, deep_sleep):
    world = ceiling(config=QUICK, frame_size=60, deep_sleep=deep_sleep)
    world.update(firmware(1, behaviour))
    assert world.run_update(20 * MINUTE) == "failed"
    starts, frames = len(world.starts), world.fetching_frames
    world.kill_gateway()
    world.run(HOUR)
    assert (world.slot, len(world.starts), world.fetching_frames) == ("slot_a", starts, frames)
    (event,) = world.events("update_failed")
    assert event.message.endswith(why)
    assert shown(world).endswith(why)
    assert world.log()[-1][1].startswith(logged)
    world.finish()
    assert world.check_history() == []

    world.update(NEW)
    assert world.run_update() == "done"


def test_firmware_that_met_an_absent_gateway_can_be_tried_again_without_a_download(ceiling):
    world = ceiling(config=QUICK)
    world.update(LARGE)
    world.run(HOUR, lambda: world.slot == "slot_b")
    world.connected = False
    world.run(HOUR)
    world.connected, world.fetching_frames = True, 0
    assert world.run_update() == "failed"
    world.update(LARGE)
    assert world.run_update() == "done"
    assert world.fetching_frames < 5


def test_a_node_with_a_long_period_and_heartbeat_ends_its_trial_in_minutes(ceiling):
    world = ceiling(config=replace(THERMOMETER, period_s=3600, heartbeat_s=86_400), deep_sleep=True)
    world.update(NEW)
    world.run(2 * DAY, lambda: world.slot == "slot_b")
    began_ms = world.now_ms
    world.run(DAY, lambda: world.progress.state == "done")
    assert 2 * MINUTE <= world.now_ms - began_ms < 3 * MINUTE


def test_a_second_update_waits_for_the_trial_so_that_the_way_back_stays_whole(ceiling):
    world = ceiling(config=QUICK)
    world.update(firmware(1, "crashes"))
    world.run(HOUR, lambda: world.progress.state == "on trial")
    assert "problem" in world.update(None)
    world.update(LARGE)
    assert world.run_update() == "done"
    assert world.starts == [OLD, firmware(1, "crashes"), OLD, LARGE]


def test_a_poor_link_pauses_the_download_and_a_better_one_ends_it(ceiling):
    world = ceiling(config=QUICK, frame_size=60, deep_sleep=True)
    world.update(LARGE)
    world.loss = 0.65
    world.run(DAY, lambda: world.progress.state == "paused")
    assert shown(world).startswith("paused")
    frames = world.fetching_frames
    assert frames < 1000
    world.loss = 0
    world.run(50 * MINUTE)
    assert world.fetching_frames <= frames + 3
    assert world.run_update() == "done"
    assert len(world.events("update_paused")) == 1


def test_a_full_flash_ends_the_update_and_gives_the_room_back(ceiling):
    world = ceiling(config=QUICK)
    world.files.full = lambda path: path.endswith("m2500.mpy")
    world.update(NEW)
    assert world.run_update() == "failed"
    assert (world.starts, files_in("slot_b")) == ([OLD], {})
    assert "ENOSPC" in world.log()[-1][1]


@pytest.mark.parametrize("failed_writes", [1, 2])
def test_a_loader_that_cannot_count_a_start_runs_the_old_firmware(ceiling, failed_writes):
    world = ceiling(config=QUICK)
    world.update(NEW)
    world.run(HOUR, lambda: world.slot == "slot_b")
    refusals = iter([True] * failed_writes)
    world.files.full = lambda path: next(refusals, False)
    world.reboot_node()
    assert world.run_update() == "failed"
    assert files_in(world.slot) == OLD


@pytest.mark.parametrize("at", [5, 400, 2000])
def test_a_damaged_image_is_never_started(ceiling, at):
    world = ceiling(config=QUICK)
    world.update(NEW)
    (image,) = world.site.folder.glob("updates/*")
    data = bytearray(image.read_bytes())
    data[at] ^= 1
    image.write_bytes(data)
    assert (world.run_update(), world.starts) == ("failed", [OLD])


def test_an_image_is_private_and_is_kept_only_while_it_is_needed(ceiling):
    world = ceiling(config=QUICK)
    world.update(LARGE)
    world.update(NEW)
    (image,) = world.site.folder.glob("updates/*")
    assert [stat.S_IMODE(path.stat().st_mode) for path in (image, image.parent)] == [0o600, 0o700]
    assert world.update(NEW) == {"result": "is already getting this firmware"}
    world.run_update()
    assert not image.exists()
    assert world.update(NEW) == {"result": "already runs this firmware"}


def test_an_update_can_be_replaced_cancelled_or_lost_halfway(ceiling):
    world = ceiling(config=QUICK)
    for files, count in ((LARGE, 30), (firmware(3, sizes=(20_000,)), 60)):
        world.update(files)
        world.run(HOUR, lambda count=count: world.fetching_frames > count)
    world.update(None)
    world.run(HOUR)
    assert (shown(world), world.starts) == ("cancelled", [OLD])
    world.update(LARGE)
    next(world.site.folder.glob("updates/*")).unlink()
    assert world.run_update() == "failed"
    world.update(NEW)
    assert (world.run_update(), world.starts) == ("done", [OLD, NEW])


def test_new_settings_arrive_during_a_download(ceiling):
    world = ceiling(frame_size=60)
    world.update(NEW)
    world.run(2 * HOUR, lambda: world.fetching_frames > 20)
    world.edit(heartbeat_s=600)
    world.run(HOUR, lambda: world.reporter.settings.heartbeat_s == 600)
    assert world.progress.state == "sending"
    assert world.run_update(5 * MINUTE) == "done"


def test_a_download_leaves_the_daily_budget_to_the_readings(ceiling):
    world = ceiling(config=replace(QUICK, frames_per_day=100))
    world.update(LARGE)
    world.run(HOUR, lambda: world.fetching_frames > 140)
    assert world.reporter.channels.frames_today < 20


def test_another_layout_or_frame_size_needs_flashing(ceiling):
    world = ceiling()
    assert world.update(NEW, frame_size=84)["problem"].startswith("needs flashing")
    world.edit(channels=(*ROOM.channels, ChannelConfig("window", Kind.BINARY)))
    assert world.update(NEW)["problem"].startswith("needs flashing")
    assert world.progress is None


@pytest.mark.parametrize(
    ("behaviour", "outcome", "slot"),
    [
        ("works", "done", "slot_b"),
        ("hangs", "failed", "slot_a"),
        ("hangs, feeding the watchdog", "failed", "slot_a"),
    ],
)
def test_an_rp2040_keeps_good_firmware_and_leaves_bad(ceiling, behaviour, outcome, slot):
    world = ceiling(config=QUICK, rp2=True)
    world.update(firmware(1, behaviour))
    assert (world.run_update(20 * MINUTE), world.slot) == (outcome, slot)
