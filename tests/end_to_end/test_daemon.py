import json
import socket
import subprocess

import pytest

from hushmote_tools.simulator.ports import free_port
from tests.conftest import provided
from tests.end_to_end.rig import until

NODE = "[nodes.hall]\nperiod_s = 1\nheartbeat_s = 2\nchannels.temperature = { live = %s }"
STEADY = {"temperature": [21.0] * 300}


def test_a_bad_edit_leaves_the_old_settings_running_and_a_good_one_reaches_the_node(rig):
    rig.declare(NODE % 0.5)
    rig.start_broker(), rig.start_gateway()
    subscriber = rig.subscribe()
    rig.start_node("hall", STEADY)
    until(lambda: subscriber.objects("live/hall/temperature"))

    rig.declare(NODE % '"wide"')
    (event,) = until(lambda: subscriber.objects("event/bad_settings"))
    assert "line 10: nodes.hall.channels.temperature.live: must be a number" in event["message"]
    heard = len(subscriber.objects("history/hall/temperature"))
    until(lambda: len(subscriber.objects("history/hall/temperature")) > heard + 1)

    rig.declare(NODE % 2)
    until(lambda: subscriber.objects("live/hall/temperature")[-1]["bound"] == 2)

    rig.declare()
    until(
        lambda: subscriber.payloads("node/hall")[-1] == subscriber.payloads("live/hall/temperature")[-1] == ""
    )


def test_a_dead_node_goes_offline_and_a_late_subscriber_sees_only_the_present(rig, hushmote):
    rig.declare(NODE % 0.5)
    gateway = rig.start_gateway()
    node = rig.start_node("hall", STEADY)
    until(lambda: "online" in hushmote("nodes", "--site", rig.site.folder))
    rig.start_broker()
    subscriber = rig.subscribe()
    until(lambda: subscriber.payloads("node/hall") == ["online"])
    node.kill()
    until(lambda: subscriber.objects("event/offline"))
    # Home Assistant's event and alert follow, and must be out before the late subscriber joins.
    until(lambda: any("offline" in payload for payload in subscriber.payloads("node_event/hall")))
    until(lambda: {"alerts": ["hall is offline"]} in subscriber.objects("node_alerts/hall"))
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as sock:
        sock.sendto(b"rubbish", ("127.0.0.1", rig.udp_port))

    late = rig.subscribe()
    until(lambda: len(late.messages) == 6)  # three of them for Home Assistant
    assert (late.payloads("node/hall"), late.objects("live/hall/temperature")[0]["value"]) == (
        ["offline"],
        None,
    )

    gateway.terminate()
    assert gateway.wait() == 0
    until(lambda: late.payloads("status") == ["online", "offline"])
    report = json.loads(hushmote("nodes", "--json", "--site", rig.site.folder))
    assert (report["nodes"][0]["state"], report["refused"]["malformed"]) == ("offline", 1)
    assert "Traceback" not in rig.log.read_text()


def test_commands_reach_a_running_gateway_and_a_second_gateway_is_refused(rig, hushmote, tmp_path):
    rig.declare()
    rig.start_gateway()
    (trace := tmp_path / "old.csv").write_text("time,node,co2\n2020-01-01T00:00:00Z,attic,400\n")
    site = ("--site", rig.site.folder)
    assert "Stored 1 " in hushmote("import", trace, *site)
    hushmote("mark", "attic", "co2", "fault:drift", "--from", "2020-01-01", "--to", "2020-01-02", *site)
    assert "2020-01-01T00:00:00Z,attic,co2,400,fault:drift" in hushmote("export", *site)
    assert 'no node "attic"' in hushmote("provision", "attic", tmp_path / "board", *site, fails=True)
    assert "another hushmote process" in hushmote("run", *site, fails=True)
    assert (rig.site.folder / "control.sock").stat().st_mode & 0o777 == 0o600


def test_a_link_whose_port_is_taken_is_reported_and_comes_up_when_it_is_free(rig):
    rig.declare()
    rig.start_broker()
    subscriber = rig.subscribe()
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as squatter:
        squatter.bind(("127.0.0.1", rig.udp_port))
        rig.start_gateway()
        assert "already in use" in until(lambda: subscriber.objects("event/link_down"))[0]["message"]
    until(lambda: subscriber.objects("event/link_up"))


@pytest.fixture
def guarded_port(rig):
    """A listener that wants TLS and a password, with an authority made as Mosquitto's manual shows."""
    folder, port = rig.site.folder, free_port()
    request = ["openssl", "req", "-x509", "-nodes", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"]
    signed = ["-CA", "ca.pem", "-CAkey", "ca.key", "-addext", "subjectAltName=IP:127.0.0.1"]
    for name, more in (("ca", []), ("broker", signed)):
        files = ["-subj", f"/CN={name}", "-keyout", f"{name}.key", "-out", f"{name}.pem"]
        subprocess.run([*request, *files, *more], cwd=folder, check=True, capture_output=True)
    subprocess.run([provided("mosquitto_passwd"), "-c", "-b", folder / "users", "pi", "s3crét"], check=True)
    rig.start_broker(
        f"listener {port} 127.0.0.1\npassword_file {folder}/users\n"
        f"certfile {folder}/broker.pem\nkeyfile {folder}/broker.key"
    )
    return port


def test_tls_checks_the_broker_and_the_broker_checks_the_password(rig, guarded_port):
    base = f'host = "127.0.0.1"\nport = {guarded_port}\ntls = true\nusername = "pi"\n'
    subscriber = rig.subscribe()
    rig.declare(mqtt=base + 'password = "s3crét"')
    rig.start_gateway()
    rig.logged("certificate verify failed")
    rig.declare(mqtt=base + 'password = "wrong"\nca_file = "ca.pem"')
    rig.logged("not authorized")
    assert not subscriber.messages
    rig.declare(mqtt=base + 'password = "s3crét"\nca_file = "ca.pem"')
    until(lambda: subscriber.payloads("status") == ["online"])
    assert "s3crét" not in rig.log.read_text()
