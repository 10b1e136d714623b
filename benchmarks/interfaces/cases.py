"""What is timed, and what a true answer to it holds. Words in braces are filled in for each site."""

from collections.abc import Iterable
from typing import NamedTuple

from hushmote.config.applications import APPLICATIONS, SERVICES
from hushmote.web.openapi import ALL_GROUPS


class Command(NamedTuple):
    line: str
    prints: str  # a regular expression
    ends: bool = True  # or else it is timed until it has printed that

    @property
    def part(self) -> str:
        return {"train": "training", "backup": "backup", "restore": "backup"}.get(
            self.line.split()[0], "commands"
        )


class Request(NamedTuple):
    method: str
    url: str
    answers: str
    body: str = ""


_ROOMS = "SELECT ?room ?node {{ ?room a bot:Space ; bot:containsElement ?node }}"
_WARMEST = 'SELECT (hm:max(?s, "temperature", hm:day(-1), hm:day(0)) AS ?top) {{ ?s hm:level 0 }}'
_ROW = r"Z,{node},temperature,\d"
_INTO_A_NODE = (
    "import {data}/occupancy/datatest.txt --timezone UTC --node {node} --keep Temperature"
    " --unit temperature=°C"
)

UNTIMED = {
    "pair": "it waits for devices to join a Zigbee coordinator",
    "flash-bridge": "it needs an ESP32",
    "simulate-board": "it runs until it is stopped",
}

# In order, since some need what an earlier one has done.
WHILE_RUNNING = [
    Command("nodes", r"{node} +online"),
    Command("devices", "mqtt:garden/soil"),
    Command("adopt mqtt:garden/soil soil", "Adopted"),
    Command("logs {node}", "no errors"),
    Command("alerts", "temperature"),
    Command("alerts --acknowledge", "Acknowledged alert"),
    Command("snooze {node} 1h", "is snoozed until"),
    Command("mark {node} light fault:dark --from {yesterday} --to {today}", "^$"),
    Command("export --node {node}", _ROW),
    Command("export --node {node} --format senml", '"hushmote/{node}/temperature"'),
    Command("export --channel temperature --from {yesterday} --to {today}", _ROW),
    Command("report", r"{node} +temperature +\d"),
    Command("report --node {node}", r"{node} +temperature +\d"),
    Command("report --node {node} --output {scratch}/report.pdf", "Wrote"),
    Command("faults", "{node} +light +dark"),
    Command("forecast", _ROW),
    Command("forecast --node {node} --channel temperature", _ROW),
    Command("forecast --node {node} --channel temperature --backtest-from {yesterday}", _ROW),
    Command("redundant", "predicted"),
    Command(f"query '{_ROOMS}'", "node:{node}"),
    Command(f"query '{_WARMEST}'", r"top\n\d"),
    Command("routines", "of the time"),
    Command("trail --from n0000 --day {yesterday}", "sure that it follows"),
    Command("ask {node}", "related to"),
    Command("ask {node} weather", r"temperature \d"),
    Command("ask {node} weather --at {today}", r"temperature \d"),
    Command("links", "probability|nothing to suggest"),
    Command("links --accept {node} mast", "are related"),
    Command("annotate {data}/datasheets/hdc1080.pdf --attach {node}", "HDC1080"),
    Command("find a humidity sensor", "{node}"),
    Command("status {data}/occupancy/datatest.txt --application presence --timezone UTC", "occupied"),
    Command(
        "train status {data}/occupancy/datatraining.txt --application presence --label Occupancy"
        " --timezone UTC",
        "It is kept",
    ),
    Command("train faults", "on later data"),
    Command("train forecast", "on later data"),
    Command("import {data}/occupancy/datatest.txt --timezone UTC", r"Stored [1-9]"),
    Command(
        f"{_INTO_A_NODE} --dry-run",
        r"would store [1-9]",
    ),
    Command(_INTO_A_NODE, r"Stored [1-9]"),
    Command("import --list", "datatest.txt"),
    Command("import --undo --yes", r"Took back import \d"),
    Command("provision annex {scratch}/board", "Wrote"),
    Command("flash spare --port {board}", "first frame"),
    Command("update {node}", "will fetch"),
    Command("update --all", "will fetch"),
    Command("update --all --cancel", "will not be updated"),
    Command("rename {node} renamed", "Renamed"),
    Command("rename renamed {node}", "Renamed"),
    Command("revoke spare", "No board is believed"),
    Command("delete {other} --from {yesterday}T00Z --to {today}T00Z --yes", r"Deleted [1-9]"),
    Command("delete {other} light --yes", r"Deleted [1-9]"),
    Command("delete {other} --yes", r"Deleted [1-9]"),
    Command("dashboard", "#key="),
    Command("share nurse --acknowledge", "#key="),
    Command("share nurse --revoke", "no longer works"),
    Command("service -", "ExecStart"),
    # The gateway takes the building up a moment later, which shows in the next command's wait.
    Command("import {data}/buildings/duplex.ttl", "The site has"),
    # It fails for a machine whose clock is not kept in step, which is its last word but two.
    Command("doctor", "ok +store", ends=False),
    Command("backup {scratch}/backup.zip", "Wrote and checked"),
]
WHILE_STOPPED = [
    Command("forecast", _ROW),
    Command("mark {node} light good --from {yesterday} --to {today}", "^$"),
    Command("links --forget {node} mast", "left to the rules"),
    Command("rename {node} renamed", "Renamed"),
    Command("provision spare {scratch}/second-board", "Wrote"),
    Command("import {data}/occupancy/datatest2.txt --timezone UTC", r"Stored [1-9]"),
    Command("import --undo --yes", r"Took back import \d"),
    Command("delete renamed --yes", r"Deleted [1-9]"),
    Command("restore {scratch}/backup.zip --site {scratch}/restored", "Restored"),
    Command("run", "link udp is", ends=False),
]
WITHOUT_A_SITE = [
    Command("init {scratch}/new", "Made a site"),
    Command("annotate {data}/datasheets/tmp102.pdf", "TMP102"),
    Command("links {data}/graphs/usair_2_edges.csv --score {data}/graphs/usair_2_pairs.csv", r"\d,0\.\d"),
    Command("replay {data}/occupancy/datatest.txt --timezone UTC --keep Temperature --keep CO2", "saved"),
    Command("simulate greenhouse --hours 1 --out {scratch}/simulation", "Battery life"),
    Command("demo --seconds 1 --no-browser", "The dashboard"),
]

_THRESHOLD = "name=damp&node={node}&channel=humidity&above=40"
REQUESTS = [
    Request("GET", "/api/openapi.json", '"paths"'),
    Request("GET", "/api/devices", '"status":"live"'),
    Request("GET", "/api/devices?limit=1000", '"name":"{node}"'),
    Request("GET", "/api/devices/{ucode}", '"status":"live"'),
    Request("GET", "/api/devices/{ucode}/history?from={yesterday}&limit=10000", r'"instance":\d'),
    Request("GET", "/api/devices/{ucode}/history?from={yesterday}&format=csv", r"temperature,\d"),
    Request("GET", "/api/devices/{ucode}/buckets?from={yesterday}&every=1h", r'"mean":\d'),
    Request("GET", "/api/report?node={node}", "^%PDF"),
    Request("GET", f"/sparql?query={_ROOMS}", "node:{node}"),
    Request("POST", "/sparql", r'"value":"\d', _WARMEST),
    Request("POST", "/api/ask", '"unmet":null', '{{"requester": "{node}", "need": "presence"}}'),
    Request("GET", "/", "n0000"),
    Request("GET", "/node?name={node}&span=month", "data-chart"),
    Request("GET", "/chart?series={series}&span=day", r"\d\.\d"),
    Request("GET", "/chart?series={series}&span=month", r"\d\.\d"),
    Request("GET", "/alerts", "Thresholds"),
    Request("GET", "/threshold", "Alert above"),
    Request("GET", "/settings?name={node}", "Bounds"),
    Request("GET", "/compare?series={series}", "data-chart"),
    Request("GET", "/download.csv?series={series}&span=month", ",good,"),
    Request("GET", "/download.pdf?series={series}&span=week", "%PDF"),
    Request("GET", "/building", "<rect"),
    Request("GET", "/batteries", "Batteries"),
    Request("GET", "/access", "owner"),
    Request("GET", "/network", "{node}"),
    Request("GET", "/routines", "motion"),
    Request("GET", "/devices", "garden/shed"),
    Request("GET", f"/query?query={_ROOMS}", "node:n0"),
    Request("POST", "/query", "node:n0", f"query={_ROOMS}"),
    Request("GET", "/static/chart.js", "keepDrawn"),
    Request("GET", "/health", '"healthy": true'),
    Request("GET", "/metrics", 'node="{node}"'),
    Request("GET", "/relationships", "Relationships"),
    Request("POST", "/do/acknowledge", "^$", "ids=1"),
    Request("POST", "/do/mark", "^$", "node={node}&channel=humidity&start_ms=0&end_ms=1000&quality=good"),
    Request("POST", "/do/unmark", "^$", "node={node}&channel=humidity&start_ms=0"),
    Request("POST", "/do/reopen", "^$", "ids=1"),
    Request("POST", "/do/snooze", "^$", "node={node}&seconds=0"),
    Request("POST", "/threshold", "would have raised", _THRESHOLD),
    Request("POST", "/do/set_threshold", "^$", _THRESHOLD),
    Request("POST", "/do/remove_threshold", "^$", "name=damp"),
    Request("POST", "/do/set_bounds", "^$", "node={node}&channel=humidity&live=3"),
    Request("POST", "/do/relate", "^$", "one={node}&other=spare&verdict=rejected"),
    Request("POST", "/do/adopt", "^$", "device=mqtt:garden/shed&name=shed&key="),
    Request("POST", "/do/move", "^$", "node=shed&room=porch"),
    Request("POST", "/do/rename", "^$", "old=shed&new=hut"),
]
NEEDS = (*APPLICATIONS, *SERVICES)  # each is asked for over MQTT


def uncovered(commands: Iterable[str]) -> list[str]:
    """The product's commands and routes that have no case here."""
    timed = {each.line.split()[0] for each in (*WHILE_RUNNING, *WHILE_STOPPED, *WITHOUT_A_SITE)}
    asked = {(each.method, each.url.partition("?")[0].replace("chart.js", "{name}")) for each in REQUESTS}
    routes = [(route.method, route.path) for group in ALL_GROUPS for route in group.routes]
    return [
        *(name for name in commands if name not in timed | UNTIMED.keys()),
        *(" ".join(route) for route in routes if route not in asked),
    ]
