"""Answers requests on a thread of their own."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from hushmote.building.requests.request import read_request
from hushmote.daemon.driver import Driver
from hushmote.daemon.readers import Readers
from hushmote.site.folder import Site
from hushmote.store.store import Store

if TYPE_CHECKING:
    from hushmote.building.requests.service import RequestService


class RequestThread:
    def __init__(self, site: Site, driver: Driver) -> None:
        self._driver = driver
        self._service: RequestService | None = None
        self._thread = Readers(site.store_file, "ask", 1)

    async def ask(self, fields: Mapping[str, Any]) -> dict[str, Any]:
        request, config, state = read_request(fields), self._driver.pipeline.config, self._driver.state()

        def answer(store: Store) -> dict[str, Any]:
            from hushmote.building.requests.service import RequestService  # most sites never ask

            self._service = self._service or RequestService()
            return self._service.answer(request, config, store, state)

        return await self._thread.read(answer)

    def close(self) -> None:
        self._thread.close()
