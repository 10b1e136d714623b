"""A subscriber that drops repeated ids gets each sample once, with its right time."""

import json

from hushmote.config.mqtt import MqttConfig
from hushmote.daemon.config_loader import read_declared
from hushmote.daemon.driver import open_store
from hushmote.mqtt.outbox import next_events, next_history
from hushmote.mqtt.publisher import Publisher
from hushmote.site.folder import Site
from hushmote.store.events import Event, EventKind
from hushmote.times import parse_iso
from hushmote_tools.cli import main
from tests.gateway.ingest.devices.home import Home
from tests.world import HOUR, MINUTE, START_MS, THERMOMETER, World


class Outbox:
    """The publisher's choice of what goes out, on a pipeline in virtual time."""

    def __init__(self, pipeline):
        self.pipeline = pipeline
        self._publisher = Publisher(MqttConfig("localhost", 1883, "h", "", "", False, None, None, None), self)

    def history(self, is_acknowledged=True):
        batch = next_history(self.pipeline.store, "h", self._publisher._offer_history())
        if batch and is_acknowledged:
            self.pipeline.store.cursors.history.set(batch.last)
        return [json.loads(it.payload) for it in (batch.messages if batch else [])]


def test_no_id_is_used_again_after_a_restore_or_the_loss_of_the_store(tmp_path):
    site = Site(tmp_path / "site").ensure()
    site.config_file.write_text("[nodes.hall]\nchannels.temperature = {}")

    def run(*words):
        assert main([*map(str, words), "--site", str(site.folder)]) == 0

    def new_id():
        with open_store(site, read_declared(site)) as store:
            store.events.add(Event(EventKind.ONLINE, START_MS, "hall is online"))
            store.commit()
            return json.loads(next_events(store, "h")[0].messages[-1].payload)["id"]

    run("provision", "hall", tmp_path / "board")
    run("backup", tmp_path / "backup.zip")
    before = [new_id() for _ in range(5)]
    assert before[-1] < 10
    run("restore", tmp_path / "backup.zip")
    assert before[-1] < new_id() < 2**53
    for path in site.folder.glob("store.sqlite*"):
        path.unlink()
    assert before[-1] < new_id()


def test_samples_that_the_broker_may_have_come_again_under_the_same_ids(tmp_path):
    home = Home(tmp_path)
    outbox, received = Outbox(home.pipeline), {}
    for minute in range(90):
        home.hear(temperature=minute)
        home.wait(61)
        if minute in (0, 40, 89):  # the connection is lost twice before any acknowledgement
            for message in outbox.history(is_acknowledged=minute == 89):
                values = [it["value"] for it in message["samples"]]
                assert received.setdefault(message["id"], values) == values
    assert sorted(value for values in received.values() for value in values) == list(range(90))
    assert len(received) < 45, "the others are still joined"


def test_history_waits_for_the_clock_of_a_pi_that_booted_in_the_past(tmp_path):
    world = World(tmp_path, config=THERMOMETER)
    world.pipeline.clock_is_right()
    world.sync()
    world.gateway_error_ms = -5 * HOUR
    world.cut_gateway_power()
    outbox = Outbox(world.pipeline)
    world.run(30 * MINUTE)
    world.finish()
    assert outbox.history() == []
    world.gateway_error_ms = 0
    world.pipeline.clock_jumped(5 * HOUR, world.now_ms)
    assert abs(parse_iso(outbox.history()[0]["samples"][0]["time"]) - START_MS) < MINUTE


def test_history_goes_out_after_an_hour_even_if_nothing_sets_the_clock(tmp_path):
    world = World(tmp_path, config=THERMOMETER)
    world.pipeline.clock_is_right()
    world.sync()
    world.kill_gateway()
    outbox = Outbox(world.pipeline)
    world.run(30 * MINUTE)
    world.finish()
    assert outbox.history() == []
    outbox._publisher._began_s -= 3600
    assert outbox.history()
