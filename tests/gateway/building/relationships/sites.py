"""A site on disk with a request service, and devices that say what a test tells them to."""

from hushmote.building.requests.request import read_request
from hushmote.building.requests.service import RequestService
from hushmote.config.parsing import load_config
from hushmote.site.folder import Site
from hushmote.state.present import LiveValue, Origin, Presence, Source, State
from hushmote.store.store import Store
from hushmote.times import parse_iso

NOON_MS = parse_iso("2027-03-01T12:00")


class AskedSite:
    def __init__(self, folder, text):
        self.site = Site(folder).ensure()
        self.store, self.service = Store.in_memory(), RequestService()
        self.sources = {}
        self.declare(text)

    def declare(self, text):
        self.site.config_file.write_text(text, encoding="utf-8")
        self.config = load_config(self.site.config_file)

    def says(self, node, status="live", unit="", **values):
        said = {name: LiveValue(node, name, it, status, None, unit, NOON_MS) for name, it in values.items()}
        before = self.sources[node].values if node in self.sources else {}
        self.sources = self.sources | {
            node: Source(node, Origin.NODE, Presence.ONLINE, NOON_MS, before | said)
        }

    def social_graph(self, now_ms=NOON_MS):
        return self.service.social_graph(self.config, self.store, State(now_ms, self.sources))

    def ask(self, requester, need, now_ms=NOON_MS, **more):
        request = read_request({"requester": requester, "need": need, **more})
        return self.service.answer(request, self.config, self.store, State(now_ms, self.sources))

    def who(self, *arguments, **more):
        return [device["name"] for device in self.ask(*arguments, **more)["devices"]]
