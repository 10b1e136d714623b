"""Keeps the desk supplied with live values, and puts requests to it on a thread of its own."""

import asyncio
from collections.abc import Mapping
from importlib import import_module
from typing import TYPE_CHECKING, Any

from hushmote.daemon.driver import Driver
from hushmote.daemon.readers import Readers
from hushmote.nodes.live import LiveValue
from hushmote.pipeline.pipeline import News, Withdrawn
from hushmote.relations.request import read_request
from hushmote.site.folder import Site

if TYPE_CHECKING:
    from hushmote.relations.desk import Desk


class Asking:
    def __init__(self, site: Site, driver: Driver) -> None:
        self._driver = driver
        self._desk: Desk | None = None  # most sites never ask
        self._thread = Readers(site.store_file, "ask", 1)

    def tell(self, news: News) -> None:
        if not self._desk:
            return
        if isinstance(news, LiveValue):
            self._desk.hear(news)
        elif isinstance(news, Withdrawn):
            self._desk.forget(*news)

    async def ask(self, fields: Mapping[str, Any]) -> dict[str, Any]:
        request, desk = read_request(fields), self._desk or await self._open_desk()
        config, now_ms = self._driver.pipeline.config, self._driver.now_ms()
        return await self._thread.read(lambda store: desk.answer(request, config, store, now_ms))

    def close(self) -> None:
        self._thread.close()

    async def _open_desk(self) -> "Desk":
        module = await asyncio.to_thread(import_module, "hushmote.relations.desk")
        if not self._desk:  # another request may have come meanwhile
            self._desk = module.Desk()
            for news in self._driver.published():
                self.tell(news)
        assert self._desk
        return self._desk
