"""The real pipeline and dispatcher in virtual time, woken as in the daemon by changes and deadlines."""

from typing import NamedTuple

from hushmote.alerts.dispatcher import Dispatcher
from hushmote.daemon import alert_messages
from tests.gateway.ingest.devices.home import Home


class Text(NamedTuple):
    to: str
    title: str
    body: str


class Phones(Home):
    """A notifier is `json://NAME`. Those in `broken` fail, and those in `hung` never finish."""

    def __init__(self, folder, declared):
        self.texts, self.broken, self.hung, self.wakes = [], set(), set(), 0
        super().__init__(folder, declared)

    def start(self, in_doubt=True):
        super().start(in_doubt)
        self.engine, self._seen = self.pipeline.alerts, None
        self.dispatcher = Dispatcher(self.store, self.engine)

    def told(self, seconds=0):
        """Waits, and gives each message of that time as "NAME: title"."""
        before, end_ms = len(self.texts), self.now_ms + seconds * 1000
        while True:
            self.wait(0)
            while self._seen != self.engine.changes or (self.dispatcher.due_ms or end_ms + 1) <= self.now_ms:
                self._dispatch()
            if self.now_ms == end_ms:
                return [f"{it.to}: {it.title.partition(': ')[2]}" for it in self.texts[before:]]
            self.now_ms = min(filter(None, (end_ms, self.dispatcher.due_ms, self.pipeline.next_due())))

    def _dispatch(self):
        self._seen, config = self.engine.changes, self.pipeline.config
        self.wakes += 1
        for delivery in self.dispatcher.due(config, self.now_ms):
            name = delivery.notifier.url.removeprefix("json://")
            if name not in self.broken:
                body = alert_messages.body(
                    delivery, config, self.engine.rooms, self.pipeline.state(self.now_ms)
                )
                self.texts.append(Text(name, alert_messages.title(delivery, config), body))
            if name not in self.hung:
                self.dispatcher.finished(delivery, name not in self.broken, self.now_ms)
                self._seen = None
