"""A site on disk with a desk, and devices that say what a test tells them to."""

from hushmote.building.requests.request import read_request
from hushmote.building.requests.service import RequestService
from hushmote.config.parsing import load_config
from hushmote.ingest.nodes.live import LiveValue
from hushmote.site.folder import Site
from hushmote.store.store import Store
from hushmote.times import parse_iso

NOON_MS = parse_iso("2027-03-01T12:00")


class AskedSite:
    def __init__(self, folder, text):
        self.site = Site(folder).ensure()
        self.store, self.desk = Store.in_memory(), RequestService()
        self.declare(text)

    def declare(self, text):
        self.site.config_file.write_text(text, encoding="utf-8")
        self.config = load_config(self.site.config_file)

    def says(self, node, status="live", unit="", **values):
        for channel, value in values.items():
            self.desk.hear(LiveValue(node, channel, value, status, None, unit, NOON_MS))

    def social_graph(self, now_ms=NOON_MS):
        return self.desk.social_graph(self.config, self.store, now_ms)

    def ask(self, requester, need, now_ms=NOON_MS, **more):
        request = read_request({"requester": requester, "need": need, **more})
        return self.desk.answer(request, self.config, self.store, now_ms)

    def who(self, *arguments, **more):
        return [device["name"] for device in self.ask(*arguments, **more)["devices"]]
