"""Keeps the service supplied with live values, and puts requests to it on a thread of its own."""

import asyncio
from collections.abc import Mapping
from importlib import import_module
from typing import TYPE_CHECKING, Any

from hushmote.building.requests.request import read_request
from hushmote.daemon.driver import Driver
from hushmote.daemon.readers import Readers
from hushmote.ingest.nodes.live import LiveValue
from hushmote.ingest.pipeline import News, Withdrawn
from hushmote.site.folder import Site

if TYPE_CHECKING:
    from hushmote.building.requests.service import RequestService


class RequestThread:
    def __init__(self, site: Site, driver: Driver) -> None:
        self._driver = driver
        self._service: RequestService | None = None  # most sites never ask
        self._thread = Readers(site.store_file, "ask", 1)

    def tell(self, news: News) -> None:
        if not self._service:
            return
        if isinstance(news, LiveValue):
            self._service.hear(news)
        elif isinstance(news, Withdrawn):
            self._service.forget(*news)

    async def ask(self, fields: Mapping[str, Any]) -> dict[str, Any]:
        request, service = read_request(fields), self._service or await self._open_service()
        config, now_ms = self._driver.pipeline.config, self._driver.now_ms()
        return await self._thread.read(lambda store: service.answer(request, config, store, now_ms))

    def close(self) -> None:
        self._thread.close()

    async def _open_service(self) -> "RequestService":
        module = await asyncio.to_thread(import_module, "hushmote.building.requests.service")
        if not self._service:  # another request may have come meanwhile
            self._service = module.Desk()
            for news in self._driver.published():
                self.tell(news)
        assert self._service
        return self._service
