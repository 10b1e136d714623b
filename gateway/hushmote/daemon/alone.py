"""Actions on a site whose gateway is not running."""

import asyncio
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from hushmote.actions.context import Context
from hushmote.actions.registry import perform
from hushmote.config.settings import SiteConfig
from hushmote.daemon.config_loader import ConfigLoader
from hushmote.ingest.pipeline import Pipeline
from hushmote.site.audit_log import log_settings
from hushmote.site.folder import Site
from hushmote.site.lock import locked
from hushmote.store.store import Store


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

    with locked(site), Store.for_writing(site.store_file) as store:
        pipeline = Pipeline(store)
        log_settings(store, declarations.read().config, time.time_ns() // 1_000_000)
        yield call
        pipeline.analyse(declarations.read().config)
        store.commit()
