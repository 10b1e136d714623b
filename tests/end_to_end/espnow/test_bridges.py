"""Nodes, bridges, the daemon and Mosquitto, in real time."""

import json
import os
import time
from datetime import datetime
from random import Random

import pytest

from hushmote.ingest.pipeline import REFUSALS
from hushmote.store.store import Store
from hushmote_tools.flashing.bridge import await_bridge
from hushmote_tools.simulator.ports import free_port
from tests.end_to_end.espnow.bench import Bench, temperatures
from tests.end_to_end.rig import until


@pytest.fixture
def bench(rig, hushmote):
    return Bench(rig, hushmote)


def whole_histories(bench, more):
    """Waits for every node to be `more` samples past the longest history, and checks them all."""
    target = max(map(len, bench.histories().values())) + more
    until(lambda: time.sleep(0.3) or min(map(len, bench.histories().values())) >= target, 120)
    for name, history in bench.histories().items():
        assert history == pytest.approx(temperatures(name)[: len(history)], abs=0.1 + 1e-9)


def assert_live_bound(subscriber, name):
    """Each sample is matched before the next is taken. The first waits for a search."""
    samples = until(lambda: len(found := history_on_mqtt(subscriber, name)) >= 4 and found)
    topic = f"hushmote/live/{name}/temperature"
    live = [(at, json.loads(text)["value"]) for at, each, text in list(subscriber.messages) if each == topic]
    for sample, reading in list(zip(samples, temperatures(name), strict=False))[1:4]:
        taken = datetime.fromisoformat(sample["time"]).timestamp()
        held = [value for at, value in live if at <= taken][-1:]
        held += [value for at, value in live if taken < at < taken + 0.9]
        assert any(abs(value - reading) <= 0.5 + 1e-9 for value in held if value is not None)


def history_on_mqtt(subscriber, name):
    return [
        sample for each in subscriber.objects(f"history/{name}/temperature") for sample in each["samples"]
    ]


def test_two_dozen_nodes_lose_nothing_when_their_bridge_is_unplugged(bench, rig):
    port, names = free_port(), [f"n{number}" for number in range(24)]
    attic = f'[links.attic]\nkind = "bridge"\nboard = "host"\nlisten = "127.0.0.1"\nport = {port}\n'
    attic += 'wifi = { ssid = "home", password = "password", gateway = "192.0.2.1" }\n'
    bench.declare(bench.usb("hall") + attic, names)
    hall = bench.start_bridge("hall")
    rig.start_broker()
    gateway, subscriber = rig.start_gateway(), rig.subscribe()
    rig.logged("link hall is up")
    bench.start_nodes(names)
    whole_histories(bench, 4)
    assert bench.air.served(hall.mac) == set(bench.nodes.values())
    for name in names:
        assert_live_bound(subscriber, name)

    far = bench.start_bridge("attic", {"ssid": "home", "password": "password", "port": port}, dbm=-80)
    assert "joined Wi-Fi on channel 6" in await_bridge(far.port, 60)
    rig.logged("link attic is up")
    bench.air.loss = 0.05
    hall.unplug()
    until(lambda: bench.air.served(far.mac) == set(bench.nodes.values()), 120)
    whole_histories(bench, 1)
    assert f"link hall is down: {hall.path} was unplugged" in bench.events()

    bench.start_bridge("hall")
    until(lambda: "link hall is up again" in bench.events())
    assert gateway.poll() is None


def test_a_frame_through_two_bridges_is_answered_once_and_a_hung_bridge_is_left_and_restarts(bench, rig):
    bench.declare(bench.usb("east", 11) + bench.usb("west", 11), ["north"])
    bridges = [bench.start_bridge("east", dbm=-40), bench.start_bridge("west")]
    gateway = rig.start_gateway()
    rig.logged("link east is up")
    rig.logged("link west is up")
    bench.start_nodes(["north"], channel=11, probe_ms=400)
    until(lambda: sum(bench.air.receipts.values()) >= 2)
    assert max(bench.air.frames.values()) == 2
    assert sum(bench.air.receipts.values()) <= len(bench.air.frames)

    chosen, other = sorted(bridges, key=lambda each: not bench.air.served(each.mac))
    (chosen.folder / "hang").touch()  # its chip goes on acknowledging
    other._serial.show(Random(1).randbytes(20_000))
    os.write(other._serial._slave, bytes(byte for byte in Random(2).randbytes(2000) if byte != 3))
    until(lambda: bench.air.served(other.mac))
    until(lambda: any(f"no bridge answers on {chosen.path}" in message for message in bench.events()))
    until(lambda: any("is up again" in message for message in bench.events()))
    whole_histories(bench, 1)
    assert len(bench.events()) == 2

    gateway.terminate()
    gateway.wait()
    with Store.for_reading(rig.site.store_file) as store:
        assert [why for why in REFUSALS if store.last_run.refused[why].get()] == []


def test_flash_bridge_makes_a_bridge_and_can_do_so_again_while_it_runs(bench, rig, hushmote):
    bench.declare(bench.usb("hall", 6), ["north"])
    board = bench.blank_board("hall")
    (board.folder / "main.py").write_text("print('blink')\n")
    (board.folder / "node").mkdir()
    (board.folder / "node/identity.json").write_text("{}")
    board.power_on()
    for _ in range(2):
        assert "Link hall: the bridge is running." in hushmote("flash-bridge", "--site", rig.site.folder)
    assert (board.folder / "main.1.py").read_text() == "print('blink')\n"
    assert list((board.folder / "node").iterdir()) == []

    rig.start_gateway()
    bench.start_nodes(["north"])
    until(lambda: bench.air.served(board.mac))
    assert "has it open" in hushmote("flash-bridge", "--site", rig.site.folder, fails=True)


def test_a_bridge_that_noise_sends_to_the_repl_comes_back(bench):
    bench.declare(bench.usb("hall"))
    board = bench.start_bridge("hall", watchdog_speed=20)
    await_bridge(board.port, 60)
    before = bench.air.ears[board.mac]
    os.write(board._serial._slave, b"\x03")
    until(lambda: bench.air.ears[board.mac] != before)
    assert await_bridge(board.port, 60) == "the bridge is running."
