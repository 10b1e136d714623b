"""Actions on a site whose gateway is not running."""

import asyncio
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from hushmote.actions.context import Context
from hushmote.actions.registry import perform
from hushmote.config.settings import SiteConfig
from hushmote.daemon.config_loader import ConfigLoader, LoadedConfig
from hushmote.ingest.pipeline import Pipeline
from hushmote.site.audit_log import log_settings
from hushmote.site.folder import Site
from hushmote.site.lock import locked
from hushmote.store.store import Store


def open_store(site: Site, declared: LoadedConfig) -> Store:
    """For writing. A site that has keys or adopted devices, but no store, has lost an earlier one."""
    is_lost = not site.store_file.exists() and (declared.keys or declared.config.devices)
    store = Store.for_writing(site.store_file)
    if is_lost:
        store.bookmarks.note_replacement(time.time_ns() // 1_000_000)
        store.commit()
    return store


@contextmanager
def alone(site: Site, declarations: ConfigLoader) -> Iterator[Callable[..., Any]]:
    def reload() -> SiteConfig:
        declared = declarations.read()
        pipeline.configure(declared.config, declared.keys, time.time_ns() // 1_000_000)
        return declared.config

    def call(action: str, **arguments: Any) -> Any:
        if asyncio.iscoroutine(result := perform(Context(site, pipeline, reload), action, arguments)):
            result = asyncio.run(result)
        store.commit()
        return result

    with locked(site), open_store(site, declarations.read()) as store:
        pipeline = Pipeline(store)
        log_settings(store, declarations.read().config, time.time_ns() // 1_000_000)
        yield call
        pipeline.analyse(declarations.read().config)
        store.commit()
