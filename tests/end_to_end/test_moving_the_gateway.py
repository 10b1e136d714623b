"""The gateway changes its address. All is on loopback, whose broadcast address is 127.255.255.255."""

import json
import socket
import subprocess
import time

from hushmote_node.core.bridging import HELLO, PING, decode_line, encode_line
from hushmote_tools.simulator import hosted
from tests.conftest import ROOT, provided
from tests.end_to_end.rig import free_port, until

OLD, NEW, EVERYONE = "127.0.0.2", "127.0.0.3", "127.255.255.255"

NODE = """
import json, sys
from hushmote_node.boards.host import Host
from hushmote_node.radios.udp import Udp

udp = Udp(Host(), json.loads(sys.argv[1]))
for frame in (b"lost", b"searching", b"found"):
    udp.connect()
    udp.send(frame)
    while udp.receive() not in (None, b"receipt"):
        pass
    udp.rest()
"""

BRIDGE = """
import json, sys, time
from hushmote_node.bridge.wifi import Wifi
from hushmote_node.core.bridging import READY, HELLO, encode_line

class Station:
    PM_NONE = 0
    connect = isconnected = config = lambda *_, **__: True

wifi = Wifi(Station(), json.loads(sys.argv[1]), lambda: 50 * time.ticks_ms())
for _ in range(3000):
    wifi.write(encode_line(READY if wifi.read() else HELLO))
    time.sleep_ms(20)
"""


def listening(rig, host, port):
    listener = rig.enter_context(socket.socket(type=socket.SOCK_DGRAM))
    listener.bind((host, port))
    listener.settimeout(30)
    return listener


def start(rig, program, **options):
    command = [
        provided("micropython"),
        "-c",
        program,
        json.dumps({"host": OLD, "search": EVERYONE} | options),
    ]
    environment = {"MICROPYPATH": f"{ROOT}/firmware"}
    rig.own(subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL))


def test_a_node_broadcasts_after_a_lost_frame_and_stays_with_the_sender_of_the_receipt(rig):
    port = free_port()
    everyone, new, stranger = (listening(rig, host, port) for host in (EVERYONE, NEW, "127.0.0.4"))
    start(rig, NODE, port=port, listen_ms=1500)
    frame, node = everyone.recvfrom(100)
    assert frame == b"searching"
    stranger.sendto(b"forgery", node)
    new.sendto(b"receipt", node)
    assert new.recv(100) == b"found"


def test_a_bridge_finds_a_gateway_that_has_moved_and_goes_back_if_the_old_one_answers(rig):
    port = free_port()
    everyone, new = (listening(rig, host, port) for host in (EVERYONE, NEW))
    start(rig, BRIDGE, port=port, ssid="home", password="password")

    def is_answered_by(gateway, bridge):
        gateway.sendto(encode_line(PING, b"\0"), bridge)
        return any(decode_line(gateway.recv(100).strip())[0] != HELLO for _ in range(200))

    assert is_answered_by(new, everyone.recvfrom(100)[1])
    old = listening(rig, OLD, port)
    assert is_answered_by(old, old.recvfrom(100)[1])


def test_a_real_node_is_answered_by_a_real_gateway_that_hears_only_its_broadcasts(rig, hushmote):
    rig.declare("[nodes.hall]\nperiod_s = 1\nheartbeat_s = 1\nchannels.temperature = {}")
    rig.site.config_file.write_text(
        rig.site.config_file.read_text().replace('listen = "127.0.0.1"', f'listen = "{EVERYONE}"')
    )
    rig.start_gateway()
    hushmote("provision", "hall", folder := rig.folder / "board", "--site", rig.site.folder)
    (folder / "readings").write_text("t\n" + "21.5\n" * 100)
    wiring = {
        "board": {"kind": "host"},
        "radio": {"kind": "udp", "host": OLD, "search": EVERYONE, "port": rig.udp_port},
        "sensors": {"file": {"kind": "playback", "path": "readings", "step_ms": 1000}},
        "sources": [["file", "t"]],
    }
    (folder / "wiring.json").write_text(json.dumps(wiring))
    rig.own(hosted.launch(folder, [provided("micropython")]))
    until(lambda: ",21.5," in hushmote("export", "--site", rig.site.folder) or time.sleep(0.3))
