"""What reaches the pipeline from a radio: from strangers, and from a node that seals nonsense."""

from itertools import count

import pytest

from hushmote.ingest.nodes.clones import CloneDetector
from hushmote.mqtt.messages import change_message
from hushmote.series.export import as_csv
from hushmote.series.reader import Reader
from hushmote_node.core import notes
from hushmote_node.core.cluster import packets
from hushmote_node.core.download import next_piece
from hushmote_node.core.frame import SETTINGS_PIECE, SETTINGS_PROGRESS
from hushmote_node.core.received import decode_frame
from hushmote_node.core.sealing import read_header
from hushmote_node.core.settings import decode_settings
from hushmote_node.core.wire import pack
from hushmote_tools.simulator.hardware import seal_from
from tests.fuzz.mutator import fuzz, spoil_bytes
from tests.rigs.outbox import drain_events, drain_history
from tests.world import HOUR, MINUTE, START_MS, World


@pytest.fixture
def world(tmp_path):
    world = World(tmp_path)
    world.run(HOUR)
    world.backup = lambda: None  # nothing here is restored, and the copies are slow
    return world


def bundled(*frames):
    return packets.bundle(packets.BUNDLE, 7, 1, 3, frames)


def test_no_packet_changes_anything_unless_it_holds_a_fresh_true_frame(world):
    old = world.frames[-5:]
    world.connected = False
    world.run(4 * HOUR)
    fresh = world.frames[-1]
    seeds = [
        *old,
        bundled(*old[:2]),
        bundled(bundled(old[0])),
        packets.from_member(packets.DATA, 7, 8, fresh),
    ]
    seeds += [fresh, bundled(old[0], fresh)]
    taken = []

    def take(packet):
        before = world.db.total_changes, len(world.news)
        if (answer := world.pipeline.receive(packet, world.now_ms)) is not None:
            assert fresh in packet
            assert len(answer) <= max(len(packet), 66)
            taken.append(packet)
        if answer is None or len(taken) > 1:
            assert (world.db.total_changes, len(world.news)) == before
        return answer

    assert world.live["temperature"].status == "offline"
    fuzz(take, seeds, spoil_bytes, 4000)


@pytest.mark.parametrize(
    "record",
    [b"", b"\x03\x80", pack(3, 10**8, 1, 0, 0), pack(0, 1 << 40, 0, 1), pack(7 << 4 | 3, 125, 1, 0, 1 << 55)],
    ids=["empty", "cut short", "from the future", "a state from the future", "beyond any count"],
)
def test_a_damaged_record_costs_no_other(world, record):
    world.connected = False
    world.run(10 * MINUTE)
    world.reporter.spill()
    world.reporter.backlog.append(record)
    world.reporter.backlog.spill()
    world.run(HOUR)
    world.finish()
    assert world.check_history() == []


def bodies(world):
    """A node's true frames, and one more with each kind of section that they lack."""
    seal = seal_from(world.flash)
    found = [seal.open_frame(frame) for frame in world.frames[-20:]]
    settings, entry = (
        decode_settings(world.reporter.settings.encode()),
        notes.error_entry(1, 0, 1, 9, b"Oops"),
    )
    settings.revision += 1
    for kind, body in [
        (SETTINGS_PIECE, next_piece(settings.encode(), None, 100)),
        (SETTINGS_PROGRESS, pack(5, 3)),
        (notes.ERROR, next_piece(entry, None, 100)),
        (notes.UPDATE, notes.progress(b"name", notes.FETCHING, 10)),
    ]:
        frame = decode_frame(found[-1])
        frame.sections[kind] = body
        frame.revision += kind == SETTINGS_PIECE
        found += [frame.encode()] * 2
    return found


def spoil_body(chance, body):
    """Mostly within a section, whose length then stays right."""
    frame = decode_frame(body)
    if not frame.sections or chance.random() < 0.3:
        return spoil_bytes(chance, body)
    kind = chance.choice(list(frame.sections))
    frame.sections[kind] = spoil_bytes(chance, frame.sections[kind])
    return frame.encode()


def test_sealed_nonsense_is_refused_whole_or_can_be_published_and_read(world):
    seal, counters = seal_from(world.flash), count(read_header(world.frames[-1])[1] + 1)
    boots, seeds, board = count(2), bodies(world), world.pipeline.registry.boards[world.key.address]

    def spoil(chance, body):
        frame = decode_frame(body)
        frame.boot = next(boots) // 20 + 2  # or its history would be passed over, as stored already
        frame.time_ms = world.now_ms - START_MS  # or it would be challenged as a recording
        return spoil_body(chance, frame.encode())

    def take(body):
        world.utc_ms += MINUTE
        world.pipeline.advance(world.now_ms)
        board.clones = CloneDetector(-1, 0, 0)  # nonsense contradicts itself, as two boards would
        before = world.db.total_changes
        receipt = world.pipeline.receive(seal.seal_frame(next(counters), body), world.now_ms)
        assert len(receipt) <= world.frame_size if receipt else world.db.total_changes == before
        while world.news:
            change_message("hushmote", world.news.pop()).payload.encode()
        drain_events(world.store)
        drain_history(world.store)
        return receipt

    fuzz(take, seeds, spoil, 600)
    world.store.commit()
    world.kill_gateway()
    world.pipeline.analyse(now_ms=world.now_ms)
    reader = Reader(world.store)
    assert "".join(as_csv((series, reader.read(series.id)) for series in world.store.series.all()))
