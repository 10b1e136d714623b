import socket
import threading
from contextlib import closing

import numpy as np
from paho.mqtt.publish import multiple

from benchmarks.gateway.track import Track
from benchmarks.gateway.traffic import Reading, as_json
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
