"""No edit of site.toml, and no second board, stops something from being watched in silence."""

from copy import deepcopy

import pytest

from hushmote.config.parsing import load_config
from hushmote.daemon.config_loader import ConfigLoader
from hushmote.errors import UserError
from hushmote.ingest.pipeline import Pipeline
from hushmote.site.folder import Site
from hushmote.site.keys import new_key
from hushmote.store.alerts import Alerts
from hushmote.store.store import Store
from hushmote_node.core import counters
from hushmote_node.core.contact import exchange
from hushmote_tools.simulator.hardware import power_on
from tests.gateway.alerts.test_on_nodes import Fridge
from tests.world import HOUR, MINUTE, START_MS

NODE = "[nodes.fridge]\nchannels.temperature = {}\nheartbeat_s = 86400\n"
DEVICE = '[devices.shed]\nid = "bthome:A4:C1:38:01:02:03"\n'
WARM = '[thresholds.warm]\nchannel = "temperature"\nabove = 8\n'


class Clinic:
    def __init__(self, folder, declared):
        self.file, self.store, self.now_ms = folder / "site.toml", Store.in_memory(), START_MS
        self.file.write_text(declared)
        self.keys = [new_key(node, 250, []) for node in load_config(self.file).nodes.values()]
        self.edit(declared, restart=True)

    def edit(self, declared, restart=False):
        self.file.write_text(declared)
        if restart:
            self.pipeline = Pipeline(self.store, alerts=True)
        self.pipeline.configure(load_config(self.file), self.keys, self.now_ms)

    def open(self, after_ms=0):
        self.now_ms += after_ms
        self.pipeline.advance(self.now_ms)
        return {alert.message: alert.ended_ms is None for alert in self.store.table(Alerts).open()}


@pytest.mark.parametrize("restart", [False, True])
@pytest.mark.parametrize(
    ("edited", "start", "stays"),
    [
        (NODE.replace("fridge", "vaccine") + DEVICE + WARM, "fridge is not in site.toml", True),
        (
            NODE.replace("temperature", "humidity") + DEVICE + WARM,
            'threshold "warm" no longer watches fr',
            True,
        ),
        (NODE + DEVICE + WARM.replace("temperature", "temp"), 'threshold "warm" no longer watches fr', True),
        (NODE + DEVICE + WARM + 'node = "frigde"', 'threshold "warm" no longer watches fridge', True),
        (NODE + DEVICE + WARM.replace("above", "below"), 'threshold "warm" no longer watches fridge', False),
        (NODE + DEVICE, 'threshold "warm" no longer watches fridge temperature', False),
        (NODE + WARM, "site.toml no longer watches shed", False),
    ],
)
def test_an_edit_that_ends_a_watch_raises_an_alert(tmp_path, edited, start, stays, restart):
    clinic = Clinic(tmp_path, NODE + DEVICE + WARM)
    assert not clinic.open(2 * HOUR)
    clinic.edit(edited, restart)
    assert [in_force for message, in_force in clinic.open().items() if message.startswith(start)] == [stays]
    clinic.edit(NODE + DEVICE + WARM)
    assert not any(clinic.open(2 * HOUR).values())


@pytest.mark.parametrize("edited", [WARM.replace("warm", "hot"), WARM.replace("8", "9") + 'node = "fridge"'])
def test_a_threshold_may_be_renamed_or_changed(tmp_path, edited):
    clinic = Clinic(tmp_path, NODE + WARM)
    clinic.edit(NODE + edited)
    assert not clinic.open(2 * HOUR)


def test_a_threshold_that_watches_nothing_alerts_once_there_has_been_time_to_set_up(tmp_path):
    clinic = Clinic(tmp_path, NODE + WARM.replace("temperature", "temprature"))
    assert not clinic.open(59 * MINUTE)
    assert clinic.open(MINUTE) == {
        'threshold "warm" watches nothing: nothing reports a channel "temprature"': True
    }


def test_a_site_toml_that_has_been_emptied_is_refused(tmp_path, hushmote):
    site = Site(tmp_path).ensure()
    site.config_file.write_text(DEVICE)
    (running := ConfigLoader(site)).read()
    site.config_file.write_text("")
    with pytest.raises(UserError, match="is empty, so nothing would be watched"):
        running.read()

    site.config_file.write_text(NODE)
    hushmote("provision", "fridge", tmp_path / "board", "--site", tmp_path)
    site.config_file.write_text("# all gone\n")
    assert "is empty" in hushmote("run", "--site", tmp_path, fails=True)


def run_both(fridge, copy, started_ms, minutes):
    """The copy reads 20 °C, and the node 5. Gives the values that were published."""
    before = len(fridge.news)
    for _ in range(2 * minutes):
        fridge.read(5)
        node_ms = fridge.node_ms - started_ms
        copy.sample(node_ms, [2000])
        while copy.due_ms <= node_ms:
            exchange(copy, fridge, node_ms)
    return {news.value for news in fridge.news[before:] if getattr(news, "status", "") == "live"}


@pytest.mark.parametrize("later_minutes", [0, 1, 600])
@pytest.mark.parametrize("copied_first", [True, False])
def test_two_boards_with_one_key_raise_an_alert_and_stop_moving_the_value(
    tmp_path, later_minutes, copied_first
):
    fridge = Fridge(tmp_path)
    files = deepcopy(fridge.flash)
    if copied_first:
        files.files["counters"] = counters.UNUSED
    fridge.read(*[5, 9] * later_minutes)
    copy, started_ms = power_on(files), fridge.node_ms
    run_both(fridge, copy, started_ms, 180)
    assert "cloned" in fridge.read()
    assert len(run_both(fridge, copy, started_ms, 180)) < 2
