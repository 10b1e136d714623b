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


def test_a_node_is_listed_under_the_link_and_head_of_its_latest_frame():
    nodes = {name: NodeConfig(name, (ChannelConfig("t", live=1, history=1),)) for name in ("head", "member")}
    head = new_key(nodes["head"], 200, [])
    member = new_key(nodes["member"], 200, [head])
    with Store.in_memory() as store:
        pipeline, radio = Pipeline(store), Deaf()
        pipeline.configure(SiteConfig(nodes), [head, member], 0)
        reporter = power_on(MemoryFlash(board_files(pipeline.registry.boards[member.address])))
        reporter.sample(0, [20])

        def listed(now_ms):
            unstored = Unstored(
                heads=pipeline.heads(), links={"a": "up", "b": "up"}, heard_on=pipeline.heard_on
            )
            tree = network._facts(View(pipeline.config, store, pipeline.state(now_ms), unstored))["tree"]
            return [
                (link, head, row.source.name)
                for link in tree
                for head in tree[link]
                for row in tree[link][head]
            ]

        exchange(reporter, radio, 0)
        assert pipeline.receive(packets.bundle(packets.BUNDLE, head.address, 0, 1, [radio.frame]), 1000, "a")
        assert listed(1000) == [("a", "head", "member")]
        exchange(reporter, radio, 9000)
        assert pipeline.receive(radio.frame, 10_000, "b")
        assert listed(10_000) == [("b", "", "member")]

        def is_unheard(now_ms):
            view = View(pipeline.config, store, pipeline.state(now_ms), Unstored())
            return {row.source.name: row.is_unheard for row in network._facts(view)["rows"]}["member"]

        assert (is_unheard(3_600_000), is_unheard(4_200_000)) == (False, True)
