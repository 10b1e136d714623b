"""A clinic from set-up to the month's report, by the commands that its manager would type.

The boards are MicroPython's unix port on serial ports. The gateway, Mosquitto, Apprise, the webhooks and the
mail server are real, on loopback. Time is real too, so durations are seconds, and the site is put in
whichever time zone has night.
"""

import csv
import io
import json
import re
import shutil
from datetime import UTC, datetime, timedelta
from itertools import groupby
from types import SimpleNamespace
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from pypdfium2 import PdfDocument

from hushmote.site.folder import Site
from hushmote_tools.flashing import batch, ports
from hushmote_tools.simulator.ports import free_port
from hushmote_tools.simulator.unix_board import UnixBoard
from tests.end_to_end.rig import until
from tests.gateway.alerts.hook import Hook
from tests.rigs.mail_server import MailServer
from tests.tools.flashing.desk import HOST, PLAYBACK

NODES = "Name;Room;Template\nfridge1;Pharmacy;fridge\nfridge2;Surgery;fridge\nair;Waiting room;room\n"
SITE = """
[local]
time_zone = "{zone}"
[http]
port = {http_port}

[templates.fridge]
{wiring}
channels.temperature = {{ live = 0.2, history = 0.1 }}
[templates.room]
{wiring}
channels.co2 = {{}}

[thresholds.vaccines]
template = "fridge"
channel = "temperature"
below = 2
above = 8
hysteresis = 0.5
duration_s = 2
severity = "critical"
[thresholds.stuffy]
room = "Waiting room"
channel = "co2"
above = 1000
severity = "info"
publish = {{ topic = "zigbee2mqtt/{{room}} fan/set", begin = {{ state = "ON" }}, end = {{ state = "OFF" }} }}

[alerts]
notify = "{manager}"
routes.air = {{ threshold = "stuffy", notify = [] }}
routes.day = {{ threshold = "vaccines", hours = "08:00-18:00", notify = "{nurse}" }}
[alerts.routes.night]
threshold = "vaccines"
hours = "18:00-08:00"
notify = "{on_call}"
escalate = "{doctor}"
escalate_s = 3
"""
_ROWS = 900  # seconds of readings on each board


class Clinic:
    def __init__(self, rig, hushmote, micropython):
        self.rig, self._hushmote, self.http_port = rig, hushmote, free_port()
        self.mail, self.nurse, self.on_call = map(rig.enter_context, (MailServer(), Hook(), Hook()))
        east_h = (3 - datetime.now(UTC).hour + 12) % 24 - 12
        self.zone = ZoneInfo(f"Etc/GMT{-east_h:+}")  # where it is now just after 3 in the morning
        self.began = datetime.now(self.zone)
        people = {name: self.mail.url(name) for name in ("manager", "doctor")}
        people |= {"nurse": self.nurse.url, "on_call": self.on_call.url}
        wiring = f"period_s = 1\nheartbeat_s = 5\n{HOST}\n{PLAYBACK}"
        rig.declare(SITE.format(zone=self.zone.key, http_port=self.http_port, wiring=wiring, **people))
        self.boards = [UnixBoard(micropython, rig.folder / f"board {number}") for number in range(3)]
        for number, board in enumerate(self.boards):
            (board.folder / "readings").touch()
            self.sense(number, temperature=4.5 + number)
            board.power_on()
            rig.callback(board.close)
        rig.start_broker()
        self.subscriber, self.gateway = rig.subscribe(), rig.start_gateway()

    def run(self, *words, **more):
        return self._hushmote(*words, "--site", self.rig.site.folder, **more)

    def sense(self, board, temperature=20.0, co2=600):
        """The board has the file open, so the rows keep their width and are overwritten in place."""
        with (self.boards[board].folder / "readings").open("r+") as readings:
            readings.write("temperature,co2\n" + f"{temperature:05.2f},{co2:04}\n" * _ROWS)

    def live(self, node):
        return [json.loads(it)["value"] for it in self.subscriber.payloads(f"live/{node}/temperature") if it]

    def export(self, node, *more):
        return list(csv.DictReader(io.StringIO(self.run("export", "--node", node, *more))))


def set_up_from_a_list(clinic, monkeypatch):
    (path := clinic.rig.folder / "nodes.csv").write_text(NODES)
    plugged = iter([[], *([board.port] for board in clinic.boards for _ in ("before", "after"))])
    monkeypatch.setattr(batch, "SETTLING_S", 0)
    monkeypatch.setattr(
        ports, "comports", lambda: [SimpleNamespace(device=it, vid=1, description="") for it in next(plugged)]
    )
    printed = clinic.run("flash", "--list", path)
    assert [name for name in ("fridge1", "fridge2", "air") if f"{name} is online" not in printed] == []
    assert clinic.run("alerts") == "No open alerts.\n"


def have_a_bad_night(clinic):
    def fan():
        topic = "zigbee2mqtt/Waiting room fan/set"
        return [json.loads(it[2])["state"] for it in list(clinic.subscriber.messages) if it[1] == topic]

    clinic.sense(0, temperature=12.5)
    clinic.sense(2, co2=1400)
    first = until(lambda: clinic.on_call.taken)[0]
    warm = "CRITICAL: fridge1 temperature is above 8 °C (vaccines)"
    assert first["title"] == f"Hushmote site: {warm}"
    night = f"{datetime.now(clinic.zone):%a %-d %b} 0"
    assert float(re.search(r"It reads? ([\d.]+) °C", first["message"])[1]) == pytest.approx(12.5, abs=0.2)
    for words in (f"In Pharmacy, since {night}", f"http://127.0.0.1:{clinic.http_port}/"):
        assert words in first["message"]
    (mail,) = until(lambda: clinic.mail.inbox("doctor"))
    assert mail["Subject"] == f"Hushmote site: Not acknowledged: {warm}"
    assert until(fan) == ["ON"]

    until(lambda: "escalated" in clinic.run("alerts"))
    clinic.run("alerts", "--acknowledge", "--by", "Dr Müller", "--note", "Moved the stock to fridge2")
    clinic.sense(0, temperature=4.5)
    clinic.sense(2, co2=600)
    until(lambda: len(clinic.mail.inbox("doctor")) == 2 == len(clinic.on_call.taken))
    assert (
        "acknowledged by Dr Müller: Moved the stock"
        in clinic.mail.inbox("doctor")[1].get_body().get_content()
    )
    until(lambda: fan() == ["ON", "OFF"])
    assert (clinic.nurse.taken, clinic.mail.inbox("manager")) == ([], [])


def rename_the_fridge(clinic):
    before = until(lambda: [it for it in clinic.export("fridge1") if float(it["value"] or 0) > 12])
    clinic.run("rename", "fridge1", "Vaccines")
    clinic.sense(0, temperature=3.5)
    until(lambda: clinic.live("Vaccines")[-1:] == [pytest.approx(3.5, abs=0.2)])
    assert len([it for it in clinic.export("Vaccines") if float(it["value"] or 0) > 12]) >= len(before)


def import_into_the_wrong_fridge_and_undo_it(clinic):
    """The file is of the logger that fridge2 had until today."""
    start = clinic.began.replace(day=1, hour=0, minute=0, second=0, microsecond=0)
    times = [
        start + timedelta(minutes=10 * step)
        for step in range((clinic.began - start) // timedelta(minutes=10))
    ]
    rows = [f"{time.isoformat()},{4 + step % 7 / 4}\n" for step, time in enumerate(times)]
    (path := clinic.rig.folder / "logger.csv").write_text("time,temperature (°C)\n" + "".join(rows), "utf-8")
    before = clinic.export("Vaccines")

    clinic.run("import", path, "--node", "Vaccines", "--yes")
    assert len(clinic.export("Vaccines", "--to", clinic.began.isoformat())) == len(rows)
    clinic.run("import", "--undo", "--yes")
    after = clinic.export("Vaccines")
    assert [it["value"] for it in after[: len(before)]] == [it["value"] for it in before]
    assert clinic.export("Vaccines", "--to", clinic.began.isoformat()) == []
    clinic.run("import", path, "--node", "fridge2", "--yes")


def move_to_a_new_folder(clinic):
    """The old folder is lost, and the boards go on sampling while there is no gateway."""
    rig = clinic.rig
    clinic.gateway.terminate()
    clinic.gateway.wait()
    clinic.run("backup", backup := rig.folder / "clinic.zip")
    shutil.rmtree(rig.site.folder)
    clinic.sense(1, temperature=6.75)
    rig.site = Site(rig.folder / "new pi" / "site")
    clinic.run("restore", backup)
    clinic.gateway = rig.start_gateway()
    until(lambda: clinic.live("fridge2")[-1] == pytest.approx(6.75, abs=0.2))
    rows = until(
        lambda: (found := clinic.export("fridge2")) and float(found[-1]["value"] or 0) > 6.5 and found
    )
    assert all(it["value"] for it in rows), "the move has left a gap"


def figures_of(rows):
    """Minimum, maximum and mean. Each reading counts until the next."""
    values = [float(row["value"]) for row in rows]
    times_s = [datetime.fromisoformat(row["time"]).timestamp() for row in rows]
    return min(values), max(values), np.average(values[:-1], weights=np.diff(times_s))


def write_the_months_report(clinic):
    for board in clinic.boards:  # so that the report and the export see the same history
        board.cut_power()
    clinic.run(
        "report", "--month", f"{clinic.began:%Y-%m}", "--output", path := clinic.rig.folder / "month.pdf"
    )
    text = " ".join(" ".join(page.get_textpage().get_text_range().split()) for page in PdfDocument(path))
    for node in ("Vaccines", "fridge2"):
        rows = clinic.export(node)
        printed = re.search(rf"{node} temperature (\S+) (\S+) (\S+) \S+ 0.1 °C (\d+)", text).groups()
        assert list(map(float, printed)) == pytest.approx([*figures_of(rows), len(rows)], abs=1e-4)
        by_day = groupby(rows, lambda row: datetime.fromisoformat(row["time"]).astimezone(clinic.zone).date())
        for day, own in by_day:
            values = [float(row["value"]) for row in own]
            assert re.search(rf"{day} {min(values):g} {max(values):g} \S+ {len(values)} ", text)
    excursions = re.findall(r"(\w+) temperature vaccines \w+ [\d :-]+ s ([\d.]+)", text)
    assert [(node, float(worst)) for node, worst in excursions] == [
        ("Vaccines", figures_of(clinic.export("Vaccines"))[1])
    ]
    for words in ("escalated", "acknowledged by Dr Müller: Moved the stock", "rename", "undo import"):
        assert words in text


@pytest.mark.thorough
def test_a_clinic_from_set_up_to_the_months_report(rig, hushmote, micropython, monkeypatch):
    clinic = Clinic(rig, hushmote, micropython)
    set_up_from_a_list(clinic, monkeypatch)
    have_a_bad_night(clinic)
    rename_the_fridge(clinic)
    import_into_the_wrong_fridge_and_undo_it(clinic)
    move_to_a_new_folder(clinic)
    write_the_months_report(clinic)
    assert "Traceback" not in rig.log.read_text()
