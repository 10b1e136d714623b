"""Lets a command call actions: through the gateway if one is running, and else under the site's lock."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager

from hushmote.actions.context import Action, Arguments, Context, Result
from hushmote.config.settings import SiteConfig
from hushmote.daemon.config_loader import ConfigLoader
from hushmote.daemon.control import Call, connect
from hushmote.site.folder import Site
from hushmote.site.lock import SiteBusy, locked, settled
from hushmote.times import wall_clock_ms

_TRIES, _PAUSE_S = 20, 0.1  # a gateway that has just taken the lock is about to listen
# A large site's routines take seconds to learn. After any other action, whoever next needs them does that.
_TEACH_ROUTINES = "record", "end_import", "import_building", "mark", "unmark"


@contextmanager
def session(site: Site) -> Iterator[Call]:
    """Gives a function to call with an action and its arguments."""
    (loader := ConfigLoader(settled(site))).read()
    with ExitStack() as stack:
        yield _open(site, loader, stack)


def _open(site: Site, loader: ConfigLoader, stack: ExitStack) -> Call:
    for _ in range(_TRIES):
        try:
            return stack.enter_context(connect(site))
        except (FileNotFoundError, ConnectionRefusedError):
            pass
        try:
            return stack.enter_context(_alone(site, loader))
        except SiteBusy:
            time.sleep(_PAUSE_S)
    return stack.enter_context(_alone(site, loader))


@contextmanager
def _alone(site: Site, loader: ConfigLoader) -> Iterator[Call]:
    # Most of the gateway, so it is loaded only if none is running.
    from hushmote.actions.perform import perform
    from hushmote.daemon.driver import open_store
    from hushmote.ingest.pipeline import Pipeline
    from hushmote.reports.report import keep_declared_terms
    from hushmote.site.audit_log import log_settings

    def reload() -> SiteConfig:
        loaded = loader.read()
        pipeline.follow_renames(loaded.renames)
        pipeline.configure(loaded.config, loaded.keys, wall_clock_ms())
        return loaded.config

    def call(
        action: Action[Arguments, Result], /, *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Result:
        called.add(action.__name__)
        result = loop.run_until_complete(perform(Context(site, pipeline, reload), action, *args, **kwargs))
        store.commit()
        return result

    with locked(site), open_store(site, loader.read()) as store, closing(asyncio.new_event_loop()) as loop:
        pipeline, called = Pipeline(store), set[str]()
        log_settings(store, loader.read().config, wall_clock_ms())
        yield call
        keep_declared_terms(store, loader.read().config, wall_clock_ms())
        if called.isdisjoint(_TEACH_ROUTINES):
            pipeline.analyses = [each for each in pipeline.analyses if each.name != "routines"]
        pipeline.analyse(loader.read().config)
        store.commit()
