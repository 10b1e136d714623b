import socket
import threading
import time
from contextlib import closing
from pathlib import Path

import numpy as np
from paho.mqtt.publish import multiple

from benchmarks.gateway.arena import hushmote, unused
from benchmarks.gateway.sites import MODELS_OFF, declare, names, restless
from benchmarks.gateway.track import Track
from benchmarks.gateway.traffic import Reading, Recorder, as_json, at_rate
from hushmote_tools.simulator.ports import free_port
from tests.conftest import provided
from tests.rigs.mosquitto import start_mosquitto


def test_the_track_counts_a_missing_or_wrong_reading_as_lost(tmp_path, monkeypatch):
    monkeypatch.setattr("benchmarks.gateway.track.GRACE_S", 4)
    sent = [as_json(0, [Reading("hall", channel, 21.5)]) for channel in ("right", "wrong", "missing")]
    published = [("hushmote/live/hall/right", f'{{"value":21.5,"unit":"{"x" * 200}"}}')]
    published += [("hushmote/live/hall/wrong", '{"value":21}')]

    def relay():
        for _ in sent:
            gateway.recv(256)
        multiple(published, "127.0.0.1", port)

    with socket.socket(type=socket.SOCK_DGRAM) as gateway:
        gateway.bind(("127.0.0.1", 0))
        broker = start_mosquitto(provided("mosquitto"), tmp_path, port := free_port())
        try:
            threading.Thread(target=relay, daemon=True).start()
            with closing(Track(port, gateway.getsockname()[1])) as track:
                lap = track.play(sent)
        finally:
            broker.kill()
            broker.wait()
    assert np.isinf(lap.delay_s).tolist() == [False, True, True]


def test_a_gateway_takes_the_frames_that_were_recorded_for_its_site(tmp_path, monkeypatch):
    monkeypatch.setattr("benchmarks.gateway.track.GRACE_S", 2)
    monkeypatch.setenv("PATH", str(Path(provided("mosquitto")).parent), prepend=":")
    nodes, now_ms = names(3), time.time_ns() // 1_000_000
    site = declare(tmp_path, nodes, MODELS_OFF, period_s=1)
    frames = Recorder(site, now_ms, restless(nodes, now_ms, 1000)).frames(1)
    with unused(site) as copy, hushmote(copy) as running:
        lap = running.track.play(at_rate(frames, 100))
    assert (len(lap.delay_s), lap.lost) == (12, 0)
