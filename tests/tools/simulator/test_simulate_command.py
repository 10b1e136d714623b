import base64
import csv
import json
import re
from importlib.resources import files
from xml.etree import ElementTree

import pytest

from hushmote_tools.cli import main

PLACES = "channels.temperature = {}\nbridges.g = { x_m = 0, y_m = 0 }\n"
NODE = "nodes.a = { x_m = 5, y_m = 0 }\n"
EXAMPLES = [
    path.name.removesuffix(".toml")
    for path in files("hushmote_tools.simulator.network").joinpath("examples").iterdir()
]


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def simulate(folder, text, *arguments):
    (folder / "s.toml").write_text(text, encoding="utf-8")
    return main(["simulate", "s.toml", *arguments])


def rows_in(folder):
    with (folder / "simulation-s/nodes.csv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize("example", sorted(EXAMPLES))
def test_each_example_runs_by_its_name(example, capsys):
    hours = "0.1" if example == "office" else "2.5"
    assert main(["simulate", example, "--hours", hours, "--protocol", "m-leach", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)[0]["delivered_percent"] == 100


def test_names_stay_text_in_the_report_and_the_csv(tmp_path, capsys):
    names = ['=1+1,"x"', "<script>alert(1)</script>", r"$\frac$ 温室"]
    nodes = "".join(f"nodes.{json.dumps(name)} = {{ x_m = -{n}, y_m = 1 }}\n" for n, name in enumerate(names))
    assert simulate(tmp_path, "hours = 1\n" + PLACES + nodes) == 0
    assert "Battery life is a model" in capsys.readouterr().out
    rows = rows_in(tmp_path)
    assert [row["node"] for row in rows[:3]] == ["'" + names[0], *names[1:]]
    assert rows[1]["x_m"] == "-1.0"

    page = (tmp_path / "simulation-s/report.html").read_text(encoding="utf-8")
    assert "<script" not in page
    assert "&lt;script&gt;" in page
    images = re.findall(r'src="data:image/svg\+xml;base64,([^"]+)"', page)
    assert len(images) == len(re.findall("(?:src|href)=", page)) == 6
    labels = set(ElementTree.fromstring(base64.b64decode(images[0])).itertext())
    assert {name[:24] for name in names} <= labels


def test_a_report_is_made_when_nothing_arrives_and_nothing_has_a_battery(tmp_path, capsys):
    assert (
        simulate(tmp_path, "hours = 0.2\n" + PLACES + "nodes.a = { x_m = 9000, y_m = 0, mains = true }") == 0
    )
    assert "no way to a bridge, which delivery and life leave out: 1" in capsys.readouterr().out


def test_nodes_read_a_recording_and_send_on_delta_follows_it(tmp_path):
    lines = [f"2026-01-01T00:{n // 2:02}:{n % 2 * 30:02}Z,a,{20 + n // 10}\n" for n in range(120)]
    (tmp_path / "r.csv").write_text("time,node,temperature\n" + "".join(lines))
    text = 'hours = 1\ndrift_percent = 0\nreadings = "r.csv"\n' + PLACES + NODE
    assert simulate(tmp_path, text, "--protocol", "delta-wifi") == 0
    assert rows_in(tmp_path)[0]["frames"] == "12"


@pytest.mark.parametrize(
    ("text", "beside", "message"),
    [
        (NODE + "hour = 3", "", "line 4: hour: no such setting. Did you mean `hours`"),
        (NODE + "hours = -1", "", "line 4"),
        (NODE + 'board = "mica"', "", "Did you mean `mica2dot`"),
        (NODE + "hours = 1\nsettle_hours = 1", "", "line 5.*less than"),
        ("nodes.a = { x_m = 1 }", "", "`y_m` is missing"),
        ("nodes.g = { x_m = 1, y_m = 1 }", "", "a node has this name too"),
        ("", "", "needs 1 to 2000 nodes"),
        ("hours = 8000\nscatter = { count = 2000, width_m = 1, depth_m = 1 }", "", "fewer hours or nodes"),
        ('positions = "f"', "x,y,name\n1,2,3", "f, line 1.*in that order"),
        ('positions = "f"', "a 1 2\n\na 3 4", "f, line 3: a is there twice"),
        (NODE + 'links.file = "f"', "a g 75", "f, line 1: a chance must be from 0 to 1"),
        (NODE + 'links.file = "f"', "a 0 0.5", "does not name this bridge"),
        (NODE + 'readings = "f"', "time,temp\n2026-01-01T00:00Z,3", 'no channel "temperature"'),
    ],
)
def test_a_mistake_is_explained_and_nothing_is_written(tmp_path, capsys, text, beside, message):
    (tmp_path / "f").write_text(beside)
    assert simulate(tmp_path, PLACES + text) == 1
    assert re.search(message, capsys.readouterr().err)
    assert not (tmp_path / "simulation-s").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["greenhouse", "--protocol", "mleach"], "Did you mean `m-leach`"),
        (["orchard", "--protocol", "delta-wifi"], "needs an ESP32"),
        (["greenhouse", "--hours", "nan"], "--hours"),
        (["absent.toml"], "absent.toml: No such file"),
    ],
)
def test_a_mistake_on_the_command_line_is_explained(capsys, arguments, message):
    assert main(["simulate", *arguments]) == 1
    assert message in capsys.readouterr().err
