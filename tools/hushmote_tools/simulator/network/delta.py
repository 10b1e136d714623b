"""Send-on-delta, as a baseline: one report whenever any channel has moved by more than its history bound.

Every report is taken to arrive at the first try.
"""

from hushmote.config.node_settings import node_settings
from hushmote_tools.simulator.network.mote import Mote
from hushmote_tools.simulator.network.profiles import SENDING
from hushmote_tools.simulator.network.scenario import Scenario


def send_on_delta(scenario: Scenario, mote: Mote, report_mc: float) -> None:
    config, board = scenario.config, mote.board
    bounds = [channel.history + channel.rounded for channel in node_settings(config).channels]
    sent: list[int] = []
    silent_s = now_ms = 0
    while mote.running():
        values = mote.read(None)
        silent_s += config.period_s
        moved = any(abs(new - old) > bound for new, old, bound in zip(values, sent, bounds, strict=False))
        if moved or not sent or silent_s >= config.heartbeat_s:
            sent, silent_s = values, 0
            mote.frames = mote.packets = mote.frames + 1
            board.charge(SENDING, report_mc)
        now_ms += config.period_s * 1000
        board.sleep_until(now_ms, lambda tight: [])
