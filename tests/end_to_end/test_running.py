"""The service, the check-up, metrics, backups and revocation, against the real daemon."""

import asyncio
import csv
import json
import shutil
import socket
import sqlite3
import subprocess
import urllib.error
import urllib.request
import zipfile
from contextlib import closing

import pytest
from prometheus_client.parser import text_string_to_metric_families

from hushmote.daemon.clock import Clock
from hushmote.daemon.driver import Driver
from hushmote.daemon.periodic_tasks import forget
from hushmote.site.folder import Site
from hushmote.site.keys import load_keys
from hushmote.store import database
from hushmote.store.store import Store
from hushmote_tools.cli import main
from hushmote_tools.simulator.ports import free_port
from tests.end_to_end.rig import Rig, until
from tests.world import DAY, HOUR, THERMOMETER, World

NODE = '[nodes."{}"]\nperiod_s = 1\nheartbeat_s = 2\nchannels.temperature = {{}}\n'


def steady(value):
    return {"temperature": [value] * 300}


def states(hushmote, rig):
    report = json.loads(hushmote("nodes", "--json", "--site", rig.site.folder))
    return {node["node"]: node["state"] for node in report["nodes"]}


def exported(hushmote, rig, node):
    rows = csv.DictReader(hushmote("export", "--site", rig.site.folder).splitlines())
    return [row["value"] for row in rows if row["node"] == node]


def test_after_a_restore_nodes_need_no_flashing_and_newer_keys_and_revocations_hold(rig, hushmote, tmp_path):
    site = ("--site", rig.site.folder)
    rig.declare(NODE.format("old") + NODE.format("stolen"))
    gateway = rig.start_gateway()
    rig.start_node("old", steady(20)), rig.start_node("stolen", steady(30))
    until(lambda: exported(hushmote, rig, "old") and exported(hushmote, rig, "stolen"))
    hushmote("backup", backup := tmp_path / "backup.zip", *site)
    assert backup.stat().st_mode & 0o777 == 0o600
    assert "another hushmote process" in hushmote("restore", backup, *site, fails=True)

    rig.declare(NODE.format("old") + NODE.format("stolen") + NODE.format("new"))
    rig.start_node("new", steady(25))
    hushmote("revoke", "stolen", *site)
    before = len(exported(hushmote, rig, "old"))
    until(lambda: len(exported(hushmote, rig, "old")) > before + 5)
    gateway.kill(), gateway.wait()
    rig.site.store_file.write_bytes(b"\xff" * 8192)

    assert "Kept site.toml" in hushmote("restore", backup, *site)
    assert [path.read_bytes()[:1] for path in rig.site.folder.glob("before-restore-*/store.sqlite")] == [
        b"\xff"
    ]
    from_the_backup = exported(hushmote, rig, "stolen")
    rig.start_gateway()
    until(lambda: states(hushmote, rig) == {"new": "online", "old": "online", "stolen": "unprovisioned"})
    until(lambda: "" in exported(hushmote, rig, "old")[:-1])  # what only the lost store held is a gap
    assert exported(hushmote, rig, "stolen") == from_the_backup != []


def test_a_new_board_keeps_a_revoked_nodes_name_and_history(rig, hushmote):
    rig.declare(NODE.format("hall"))
    rig.start_broker(), rig.start_gateway()
    subscriber = rig.subscribe()
    rig.start_node("hall", steady(20))
    until(lambda: exported(hushmote, rig, "hall"))
    hushmote("revoke", "hall", "--site", rig.site.folder)
    until(lambda: subscriber.payloads("live/hall/temperature")[-1] == "")
    rig.start_node("hall", steady(25))
    until(lambda: exported(hushmote, rig, "hall")[-3:] == ["25"] * 3)
    assert list(dict.fromkeys(exported(hushmote, rig, "hall"))) == ["20", "", "25"]


def test_a_backup_fills_an_empty_folder_and_a_damaged_one_changes_nothing(hushmote, tmp_path):
    (tmp_path / "t.csv").write_text("time,node,co2\n2020-01-01T00:00:00Z,attic,400\n")
    hushmote("import", tmp_path / "t.csv", "--site", site := tmp_path / "site")
    with (site / "site.toml").open("a") as file:
        file.write(NODE.format("hall"))
    hushmote("provision", "hall", tmp_path / "board", "--site", site)
    (library := site / "mip/sonar/__init__.py").parent.mkdir(parents=True)
    library.write_text("RANGE_CM = 400")
    (authority := site / "tls/broker/ca.pem").parent.mkdir(parents=True)
    authority.write_text("an authority")
    hushmote("backup", backup := tmp_path / "b.zip", "--site", site)
    assert "exists" in hushmote("backup", backup, "--site", site, fails=True)

    hushmote("restore", backup, "--site", new := tmp_path / "new")
    assert hushmote("export", "--site", new) == hushmote("export", "--site", site)
    assert load_keys(Site(new)) == load_keys(Site(site)) != []
    assert (new / library.relative_to(site)).read_text() == "RANGE_CM = 400"
    assert (new / authority.relative_to(site)).read_text() == "an authority"
    assert not any(path.stat().st_mode & 0o077 for path in new.rglob("*") if path.name != "lock")

    whole, before = backup.read_bytes(), {path: path.stat().st_mtime_ns for path in new.rglob("*.*")}
    with zipfile.ZipFile(other := tmp_path / "other.zip", "w") as archive:
        archive.writestr("site.toml", "")
    for data in (whole[: len(whole) // 2], whole[:300] + bytes(50) + whole[350:], other.read_bytes()):
        backup.write_bytes(data)
        assert "b.zip" in hushmote("restore", backup, "--site", new, fails=True)
    assert {path: path.stat().st_mtime_ns for path in new.rglob("*.*")} == before


def test_a_damaged_store_is_not_backed_up(hushmote, tmp_path):
    site = Site(tmp_path / "site").ensure()
    Store.for_writing(site.store_file).close()
    with site.store_file.open("r+b") as file:
        file.seek(4096)
        file.write(b"\xff" * 4096)
    assert "damaged" in hushmote("backup", tmp_path / "b.zip", "--site", site.folder, fails=True)
    assert [path.name for path in tmp_path.iterdir()] == ["site"]


@pytest.mark.usefixtures("damage_on_purpose")
@pytest.mark.parametrize("command", ["run", "export", "nodes", "alerts"])
def test_a_command_that_meets_damage_in_the_store_says_what_to_do(hushmote, tmp_path, command):
    world = World(tmp_path)
    world.run(HOUR)
    world.db.close()
    site = Site(tmp_path).ensure()
    with closing(sqlite3.connect(site.store_file)) as db:
        roots = db.execute("SELECT rootpage FROM sqlite_schema WHERE rootpage").fetchall()
    with site.store_file.open("r+b") as file:
        for (page,) in roots:
            file.seek((page - 1) * 4096)
            file.write(b"\xff" * 4096)
    said = hushmote(command, "--site", tmp_path, fails=True)
    assert "store.sqlite is damaged" in said
    assert "hushmote restore" in said


def test_a_migration_first_leaves_a_copy_that_the_earlier_release_opens(tmp_path, monkeypatch):
    scripts = database.migrations()
    with Store.for_writing(tmp_path / "store.sqlite") as store:
        store.last_run.refused["kept"].set(7)
        store.commit()
    with monkeypatch.context() as patch:
        patch.setattr(
            database, "migrations", lambda: [*scripts, "UPDATE bookmarks SET value = 8, checksum = NULL;"]
        )
        with Store.for_writing(tmp_path / "store.sqlite") as store:
            assert store.last_run.refused["kept"].get() == 8
    with Store.for_reading(tmp_path / f"store.v{len(scripts)}.sqlite") as store:
        assert store.last_run.refused["kept"].get() == 7


def test_retention_deletes_only_what_is_older_and_the_node_goes_on(tmp_path):
    world = World(tmp_path, config=THERMOMETER, signal=lambda _, ms: 20 + ms % DAY / 1e7)
    world.rate = 1.02
    world.run(5 * DAY)
    world.store.commit()
    before, limit_ms = world.read(), world.now_ms - DAY

    async def run():
        driver = Driver(Site(tmp_path), world.pipeline)
        await forget(driver, limit_ms)
        driver.close()

    asyncio.run(run())
    after = world.read()
    assert limit_ms - 2 * HOUR < after.time_ms[0] <= limit_ms
    assert list(after.time_ms) == list(before.time_ms[-len(after) :])
    assert world.db.execute("SELECT count(*) FROM contacts").fetchone()[0] < 0.7 * len(world.frames)
    world.run(3 * HOUR)
    world.finish()
    assert max(node_ms for _, _, node_ms in world.check_history()) < 4.1 * DAY


def test_the_gateway_tells_systemd_and_shows_its_health_and_metrics(rig, monkeypatch, tmp_path):
    def get(path):
        try:
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
                f"{base}/{path}"
            ) as answer:
                return answer.status, answer.read().decode()
        except urllib.error.HTTPError as error:
            return error.code, error.read().decode()

    base = f"http://127.0.0.1:{(port := free_port())}"
    rig.declare(f"[http]\nport = {port}\n" + NODE.format('a\\"b'))
    systemd = rig.enter_context(socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM))
    systemd.bind(f"\0hushmote-test-{port}")
    systemd.settimeout(60)
    monkeypatch.setenv("NOTIFY_SOCKET", f"@hushmote-test-{port}")
    rig.start_gateway()
    assert [systemd.recv(99), systemd.recv(99)] == [b"READY=1", b"WATCHDOG=1"]
    rig.logged("HTTP is at")
    status, body = get("health")
    assert (status, "MQTT broker" in body) == (503, True)

    monkeypatch.delenv("NOTIFY_SOCKET")
    rig.start_broker(), rig.start_node('a"b', steady(20))
    until(lambda: get("health")[0] == 200 and 'state="online"} 1' in get("metrics")[1])
    samples = {
        (each.name, *each.labels.values()): each.value
        for family in text_string_to_metric_families(get("metrics")[1])
        for each in family.samples
    }
    assert samples["hushmote_frames_total", 'a"b'] >= 1
    assert samples["hushmote_up", "broker"] == samples["hushmote_up", "link udp"] == 1


def test_the_doctor_names_each_thing_to_fix_and_then_finds_none(rig, capsys, monkeypatch):
    def ailing():
        status = main(["doctor", "--site", str(rig.site.folder)])
        found = [line[5:].split(":")[0] for line in capsys.readouterr().out.splitlines() if line[:3] == "FIX"]
        assert status == bool(found)
        return found

    rig.declare('[links.bridge]\nboard = "esp32"\nserial = "/dev/absent"')
    rig.site.folder.chmod(0o755), rig.site.config_file.chmod(0o644)
    rig.site.store_file.write_bytes(b"rubbish" * 1000)
    monkeypatch.setattr(Clock, "is_synchronised", lambda _: False)
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as squatter:
        squatter.bind(("127.0.0.1", rig.udp_port))
        assert ailing() == ["permissions", "gateway", "link udp", "link bridge", "broker", "clock", "store"]

    rig.declare()
    rig.site.folder.chmod(0o700), rig.site.store_file.unlink()
    monkeypatch.setattr(Clock, "is_synchronised", lambda _: True)
    rig.start_broker()
    assert ailing() == ["gateway"]
    rig.start_gateway()
    until(lambda: ailing() == [])


def test_systemd_accepts_the_unit_for_an_awkward_folder(hushmote, tmp_path):
    folder = Site(tmp_path / 'my "site" 100% $HOME').ensure().folder
    hushmote("service", unit := tmp_path / "hushmote.service", "--site", folder)
    assert 'my \\"site\\" 100%% $$HOME"\n' in unit.read_text()
    if not shutil.which("systemd-analyze"):
        pytest.skip("systemd is not installed, so only the quoting was checked")
    done = subprocess.run(["systemd-analyze", "verify", unit], capture_output=True, text=True)
    assert (done.returncode, "hushmote" in done.stderr) == (0, False), done.stderr


def test_two_gateways_share_a_broker_with_nodes_of_the_same_name(rig, tmp_path):
    rig.start_broker()
    subscriber, other = rig.subscribe(), rig.enter_context(Rig(tmp_path / "other"))
    for each, prefix, value in ((rig, "hushmote/north", 20), (other, "hushmote/south", 25)):
        each.declare(NODE.format("hall"), f'host = "127.0.0.1"\nport = {rig.mqtt_port}\nprefix = "{prefix}"')
        each.start_gateway(), each.start_node("hall", steady(value))
    for side, value in (("north", 20), ("south", 25)):
        until(lambda side=side: subscriber.objects(f"{side}/history/hall/temperature"))
        assert {live["value"] for live in subscriber.objects(f"{side}/live/hall/temperature")} == {value}
        assert subscriber.payloads(f"{side}/status") == ["online"]
    assert (
        len({topic for _, topic, _ in subscriber.messages if topic.startswith("homeassistant/device")}) >= 2
    )
