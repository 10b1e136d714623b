"""The manual's recipe and the Grafana dashboard's queries, on a real Prometheus: `make test-prometheus`."""

import json
import re
import subprocess
from pathlib import Path
from urllib.parse import urlencode
from urllib.request import urlopen

from hushmote_tools.simulator.ports import free_port
from tests.end_to_end.rig import TOKEN, Rig, listening, provided, until, watched_node

GUIDE = Path(__file__).parents[2] / "docs/guide"
SITE = watched_node("Büro 2")


def test_every_query_of_the_dashboard_has_an_answer(tmp_path):
    http_port, port = free_port(), free_port()
    (recipe,) = re.findall(r"```yaml\n(.*?)```", (GUIDE / "dashboard.md").read_text(), re.DOTALL)
    for usual, own in (("/etc/prometheus", tmp_path), ("8470", http_port), ("30s", "1s")):
        recipe = recipe.replace(usual, str(own))
    (tmp_path / "prometheus.yml").write_text(recipe)
    (tmp_path / "hushmote.token").write_text(f"{TOKEN}\n")

    def ask(query):
        query = (
            query.replace("$job", "hushmote").replace("$node", "Büro 2").replace("$channel", "temperature")
        )
        with urlopen(f"http://127.0.0.1:{port}/api/v1/query?{urlencode({'query': query})}") as answer:
            return json.load(answer)["data"]["result"]

    with Rig(tmp_path) as rig:
        rig.declare(f'[http]\nport = {http_port}\ntoken = "{TOKEN}"\n{SITE}')
        rig.start_broker(), rig.start_gateway()
        node = rig.start_node("Büro 2", {"temperature": [21.0] * 3000})
        log = rig.enter_context((tmp_path / "prometheus.log").open("w"))
        command = [provided("prometheus"), "--config.file=prometheus.yml", "--storage.tsdb.path=data"]
        rig.own(
            subprocess.Popen([*command, f"--web.listen-address=127.0.0.1:{port}"], cwd=tmp_path, stderr=log)
        )
        until(lambda: listening(port) and "Server is ready" in Path(log.name).read_text())
        until(lambda: ask("count_over_time(hushmote_value[1h]) > 2"))

        dashboard = json.loads((GUIDE / "grafana.json").read_text())
        for variable in dashboard["templating"]["list"][1:]:
            selector, label = re.fullmatch(r"label_values\((.*), (\w+)\)", variable["query"]).groups()
            assert [each["metric"][label] for each in ask(selector)], variable["name"]
        shown = {}
        for panel in dashboard["panels"]:
            for target in panel["targets"]:
                (series,) = ask(target["expr"])
                assert set(re.findall(r"{{(\w+)}}", target["legendFormat"])) <= series["metric"].keys()
                shown.setdefault(panel["title"], []).append(float(series["value"][1]))
        assert shown["$channel"] == [21, 8]
        assert [shown[it] for it in ("Gateway", "Alerts in force", "Nodes offline")] == [[1], [1], [0]]

        node.kill()  # silence must show as a gap, and not as a flat line
        until(lambda: not ask("hushmote_value"), 240)
        assert ask('hushmote_nodes{state="offline"} == 1')
