"""What befalls the gateway and its computer. Each fault finds the gateway running, and leaves it so."""

import socket
import sqlite3
import tempfile
import time
import zipfile
from contextlib import closing, suppress
from pathlib import Path
from random import Random

import psutil

from benchmarks.faults.ledger import read_reach
from benchmarks.faults.outcome import Reach, Restore
from benchmarks.faults.stage import Stage, Stuck, wait_for
from hushmote.series.damage import check_file

_JUMPS_S = (3, 100, 3600, 30 * 86_400, 10 * 365 * 86_400)
_PAGE = 4096
_FLIPPED = ("chunks", "contacts", "boards", "series", "events", "alerts")
_FLOOD = 20_000  # datagrams
_REPLAYED = 40  # frames


def kill_gateway(stage: Stage, chance: Random) -> None:
    stage.kill_gateway()
    stage.outcome.faults["kill -9 of the gateway"] += 1
    if chance.random() < 0.3:
        stage.launch_gateway()
        time.sleep(chance.uniform(0.1, 1))
        stage.kill_gateway()
        stage.outcome.faults["kill -9 of the gateway"] += 1
    stage.start_gateway()


def kill_worker(stage: Stage, chance: Random) -> None:
    gateway = psutil.Process(stage.gateway.pid)
    wait_for("the worker to start", gateway.children)
    time.sleep(chance.random())
    for worker in gateway.children():
        worker.kill()
        stage.outcome.faults["kill -9 of the worker"] += 1


def cut_power(stage: Stage, chance: Random) -> None:
    """Again, if it came just as everything was synced."""
    while not _cut_power(stage, chance):
        stage.start_gateway()
        time.sleep(chance.random())
    stage.start_gateway()


def boot_at_a_wrong_time(stage: Stage, chance: Random) -> None:
    """The gateway may be killed before the clock is set, once a node's clock has shown it to be wrong."""
    _cut_power(stage, chance)
    known = {(name, number) for name, _, number in read_reach(stage.site.store_file)}
    error_s, published = chance.choice(_JUMPS_S), len(stage.outcome.published)
    _turn_clock(stage, chance.choice((-1000, -1000, 1000)) * error_s)
    stage.start_gateway()
    time.sleep(chance.uniform(1, 5))
    heard = {each.topic for each in stage.outcome.published[published:] if each.payload == "online"}
    if error_s >= 3600 and any(
        f"node/{boot.node}" in heard and (boot.node, boot.number) in known and not boot.killed_ms
        for boot in stage.outcome.boots
    ):
        kill_gateway(stage, chance)
        time.sleep(chance.uniform(0, 2))
    _set_clock(stage, 0)


def jump_clock(stage: Stage, chance: Random) -> None:
    _set_clock(stage, chance.choice((-1000, 1000)) * chance.choice(_JUMPS_S))
    time.sleep(chance.uniform(0, 3))
    _set_clock(stage, 0)


def fill_disk(stage: Stage, chance: Random) -> None:
    """The gateway must stop, say why, and do the same when its service manager starts it again."""
    dials = stage.machine.dials
    dials.refused, dials.full = 0, True
    _await_refusal(stage, "disk")
    stage.launch_gateway()
    _await_refusal(stage, "disk")
    stage.outcome.faults["a full disk"] += dials.refused > 0
    dials.full = False
    stage.start_gateway()


def corrupt_store(stage: Stage, chance: Random) -> None:
    """Overwrites pages. The gateway may refuse the store, stop later or go on; then the owner restores."""
    backup, store_file = _back_up(stage), stage.site.store_file
    stage.gateway.terminate()
    stage.gateway.wait()
    replaced: Reach | None = read_reach(store_file)
    while not check_file(store_file).damage.structure:
        with store_file.open("r+b") as file:
            for pages in (1 if chance.random() < 0.1 else 40, 40, store_file.stat().st_size // _PAGE):
                file.seek(chance.randrange(pages) * _PAGE)  # the roots of the tables come first
                file.write(chance.randbytes(_PAGE))
    stage.outcome.faults["a corrupt store"] += 1
    stage.launch_gateway()
    if stage.gateway_comes_up():
        replaced = None
        time.sleep(chance.uniform(1, 3))
    if stage.gateway.poll() is not None:
        _await_refusal(stage, "hushmote restore")
    stage.kill_gateway_if_running()
    _restore(stage, backup, replaced)


def flip_bits(stage: Stage, chance: Random) -> None:
    """One in each of a few rows. The gateway must say so, and repair the store by itself."""
    store_file, published = stage.site.store_file, len(stage.outcome.published)
    stage.gateway.terminate()
    stage.gateway.wait()
    while not check_file(store_file).damage:  # a bit may lie in a page that is no longer used
        _flip_in_rows(store_file, chance)
    stage.machine.sync()
    stage.outcome.faults["flipped bits in the store"] += 1
    began_ms = stage.now_ms()
    stage.start_gateway()
    stage.await_message("event/store_damaged", published, ", and has been re")
    stage.outcome.blind.append((began_ms, stage.now_ms()))  # a rebuild is a restart
    stage.outcome.starts_ms.append(stage.now_ms())
    if words := check_file(store_file).words:
        stage.outcome.mishaps.append(f"the store is still damaged after its repair: {words}")


def restore_old_backup(stage: Stage, chance: Random) -> None:
    """Then, with one node out of reach, someone plays back frames that the store has forgotten."""
    backup, victim = _back_up(stage), chance.choice(stage.udp_nodes[1:])
    log = stage.outcome.exchanges[victim]
    before = len(log)
    kill_gateway(stage, chance)
    wait_for(f"{victim} to be answered", lambda: sum(bool(each.answered_ms) for each in log[before:]) > 2)
    stage.radio.cut.add(victim)
    stage.kill_gateway()
    published = len(stage.outcome.published)
    _restore(stage, backup, read_reach(stage.site.store_file))
    stage.outcome.faults["a restore from an old backup"] += 1
    stage.await_message("status", published, "online")
    with _socket_to_gateway(stage) as sock:
        for exchange in log[before:][-_REPLAYED:]:
            if exchange.answered_ms:
                sock.send(exchange.frame)
        with suppress(TimeoutError):
            sock.settimeout(60)
            stage.outcome.faults["a replay of forgotten frames"] += bool(sock.recv(300))
    time.sleep(0.5)  # for the gateway to show what it made of them
    stage.radio.cut.remove(victim)


def flood(stage: Stage, chance: Random) -> None:
    """Noise, and answered frames that are repeated, cut short, or changed in their counter or their body."""
    answered = [each.frame for log in stage.outcome.exchanges.values() for each in log if each.answered_ms]
    rubbish = [chance.randbytes(chance.randrange(1400)) for _ in range(200)]
    for frame in chance.choices(answered, k=200):
        forged = frame[:3] + chance.randbytes(4) + frame[7:]
        rubbish += [frame, frame[: chance.randrange(len(frame))], forged, forged[:7] + chance.randbytes(60)]
    with _socket_to_gateway(stage) as sock:  # it raises if nothing listens
        for datagram in chance.choices(rubbish, k=_FLOOD):
            sock.send(datagram)
    stage.outcome.faults["a flood of rubbish"] += 1


def _flip_in_rows(store_file: Path, chance: Random) -> None:
    """A row is found in the file by its checksum, which ends it."""
    with closing(sqlite3.connect(store_file)) as db:
        checksums = [chance.choice(db.execute(f"SELECT checksum FROM {it}").fetchall())[0] for it in _FLIPPED]
    data = bytearray(store_file.read_bytes())
    for checksum in checksums:
        if (at := data.find(checksum.to_bytes(4, signed=True))) > 0:
            data[at + chance.randrange(-6, 4)] ^= 1 << chance.randrange(8)
    store_file.write_bytes(data)


def _cut_power(stage: Stage, chance: Random) -> bool:
    stage.kill_gateway()
    stage.kill_orphans()
    lost = stage.machine.cut_power(chance) > 0
    stage.outcome.faults["loss of unsynced writes" if lost else "kill -9 of the gateway"] += 1
    stage.outcome.doubts_ms.append(stage.now_ms())
    return lost


def _turn_clock(stage: Stage, error_ms: int) -> None:
    stage.outcome.clock_errors.append((stage.now_ms(), error_ms))
    stage.machine.dials.error_ms = error_ms


def _set_clock(stage: Stage, error_ms: int) -> None:
    by_ms, published = error_ms - stage.machine.dials.error_ms, len(stage.outcome.published)
    _turn_clock(stage, error_ms)
    stage.outcome.faults[f"a jump of the clock {'forward' if by_ms > 0 else 'back'}"] += 1
    stage.await_message("event/clock_jump", published, f"jumped by {by_ms / 1000:+.0f} s")


def _await_refusal(stage: Stage, advice: str) -> None:
    wait_for("the gateway to stop", lambda: stage.gateway.poll() is not None)
    said = stage.gateway_log.read_text()
    if not (stage.gateway.returncode == 1 and advice in said.splitlines()[-1]):
        stage.outcome.mishaps.append(f'the gateway stopped without a word of "{advice}": {said}')


def _back_up(stage: Stage) -> Path:
    backup = stage.folder / f"backup-{len(stage.outcome.restores)}.zip"
    stage.run_command("backup", backup)
    return backup


def _restore(stage: Stage, backup: Path, replaced: Reach | None) -> None:
    stage.run_command("restore", backup)
    stage.machine.sync()
    with zipfile.ZipFile(backup) as archive, tempfile.TemporaryDirectory() as folder:
        kept = read_reach(Path(archive.extract(stage.site.store_file.name, folder)))
    if read_reach(stage.site.store_file) != kept:
        raise Stuck("the restored store is not the backup's")
    stage.outcome.restores.append(Restore(stage.now_ms(), kept, replaced))
    stage.outcome.doubts_ms.append(stage.now_ms())
    published = len(stage.outcome.published)
    stage.start_gateway()
    stage.await_message("event/restore", published, backup.name)


def _socket_to_gateway(stage: Stage) -> socket.socket:
    sock = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
    sock.connect(("127.0.0.1", stage.udp_port))
    return sock
