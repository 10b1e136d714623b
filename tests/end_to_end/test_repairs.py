"""A running gateway finds damage in its store, repairs it, says so, and goes on."""

import sqlite3
from contextlib import closing

import pytest

from hushmote.series.damage import check_file
from tests.end_to_end.rig import until

pytestmark = pytest.mark.usefixtures("damage_on_purpose")

NODE = "[nodes.hall]\nperiod_s = 1\nheartbeat_s = 2\nchannels.temperature = {}\n"


def sql(rig, statement):
    with closing(sqlite3.connect(rig.site.store_file)) as db, db:
        return db.execute(statement).fetchall()


def ruin_the_data(rig):
    sql(rig, "UPDATE chunks SET data = x'ffff' WHERE id = 2")


def flip_a_bit_of_the_header(rig):
    """SQLite can then no longer read the row."""
    ((data, checksum),) = sql(rig, "SELECT data, checksum FROM chunks WHERE id = 2")
    whole = bytearray(rig.site.store_file.read_bytes())
    end = whole.rindex(data + checksum.to_bytes(4, signed=True))
    whole[whole.rindex(bytes([12 + 2 * len(data), 4]), 0, end)] ^= 64
    rig.site.store_file.write_bytes(whole)


@pytest.mark.parametrize(
    ("harm", "outcome"), [(ruin_the_data, "repaired"), (flip_a_bit_of_the_header, "rebuilt")]
)
def test_a_damaged_chunk_that_is_not_yet_published_is_a_gap_and_an_event(rig, harm, outcome):
    rig.declare(NODE)
    gateway = rig.start_gateway()
    rig.start_node("hall", {"temperature": [21.0] * 300})
    until(lambda: sql(rig, "SELECT 1 FROM chunks WHERE id = 3"))
    gateway.terminate(), gateway.wait()
    sql(rig, "VACUUM")
    harm(rig)

    rig.start_broker()
    subscriber, gateway = rig.subscribe(), rig.start_gateway()
    (event, *_) = until(lambda: subscriber.objects("event/store_damaged"))
    assert "the samples of hall temperature from" in event["message"]
    assert event["message"].endswith(outcome)
    newest = sql(rig, "SELECT max(id) FROM chunks")[0][0]
    until(lambda: any(it["id"] > newest for it in subscriber.objects("history/hall/temperature")))
    sent = {
        it["id"]: {each["value"] for each in it["samples"]}
        for it in subscriber.objects("history/hall/temperature")
    }
    assert (sent[1], sent[2], sent[3]) == ({21}, {None}, {21})
    assert gateway.poll() is None
    assert "Traceback" not in rig.log.read_text()
    assert not check_file(rig.site.store_file).damage


def test_damage_that_no_read_meets_is_found_and_what_cannot_be_repaired_calls_for_a_restore(rig):
    rig.declare(NODE)
    gateway = rig.start_gateway()
    gateway.terminate(), gateway.wait()
    ((page,),) = sql(rig, "SELECT rootpage FROM sqlite_schema WHERE name = 'lessons'")
    with rig.site.store_file.open("r+b") as file:
        file.seek((page - 1) * 4096)
        file.write(b"\xff" * 4096)
    rig.start_broker()
    subscriber, gateway = rig.subscribe(), rig.start_gateway()
    (event,) = until(lambda: subscriber.objects("event/store_damaged"))
    assert "hushmote restore" in event["message"]
    assert gateway.poll() is None
