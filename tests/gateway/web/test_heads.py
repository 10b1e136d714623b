from hushmote.actions.provision import board_files
from hushmote.config.settings import ChannelConfig, NodeConfig, SiteConfig
from hushmote.ingest.pipeline import Pipeline
from hushmote.site.keys import new_key
from hushmote.store.store import Store
from hushmote.web.backend import Unstored
from hushmote.web.dashboard import network
from hushmote.web.dashboard.rendering import View
from hushmote_node.core.cluster import packets
from hushmote_node.core.contact import exchange
from hushmote_tools.simulator.hardware import MemoryFlash, power_on


class Deaf:
    def send(self, frame):
        self.frame = frame

    def receive(self):
        return None


def test_a_node_is_listed_under_a_head_until_it_is_heard_directly():
    nodes = {name: NodeConfig(name, (ChannelConfig("t", live=1, history=1),)) for name in ("head", "member")}
    head = new_key(nodes["head"], 200, [])
    member = new_key(nodes["member"], 200, [head])
    with Store.in_memory() as store:
        pipeline, radio = Pipeline(store), Deaf()
        pipeline.configure(SiteConfig(nodes), [head, member], 0)
        reporter = power_on(MemoryFlash(board_files(pipeline.registry.boards[member.address])))
        reporter.sample(0, [20])

        def listed(now_ms):
            view = View(pipeline.config, store, pipeline.state(now_ms), Unstored(heads=pipeline.heads()))
            return network._facts(view)["members"]

        exchange(reporter, radio, 0)
        assert pipeline.receive(packets.bundle(packets.BUNDLE, head.address, 0, 1, [radio.frame]), 1000)
        assert listed(1000) == [("head", ["member"])]
        exchange(reporter, radio, 9000)
        assert pipeline.receive(radio.frame, 10_000)
        assert listed(10_000) == []
