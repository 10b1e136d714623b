"""Wires the daemon together, and keeps it in step with site.toml."""

import asyncio
import gc
import logging
import signal
import sqlite3
import sys
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from hushmote.actions.context import Action, Arguments, Context, Health, Pairing, Result
from hushmote.actions.perform import perform
from hushmote.actions.queries import QUERIES
from hushmote.alerts.engine import BROKER, SETTINGS, keep_parts
from hushmote.config.devices import OVER_MQTT
from hushmote.config.mqtt import MqttConfig
from hushmote.config.settings import SiteConfig
from hushmote.daemon import control, periodic_tasks
from hushmote.daemon.analysing import keep_analysing
from hushmote.daemon.config_loader import ConfigLoader, LoadedConfig, declared_stamp
from hushmote.daemon.driver import Driver, open_store, sync_store
from hushmote.daemon.file_changes import file_changes
from hushmote.daemon.health import health_of
from hushmote.daemon.http_service import HttpService
from hushmote.daemon.notifications import keep_notifying, part_names
from hushmote.daemon.periodic_tasks import keep_to_retention
from hushmote.daemon.process import keeping_systemd_waiting, share_one_heap, tell_systemd
from hushmote.daemon.repairs import Repairs
from hushmote.daemon.report_sending import keep_sending_reports, report_parts
from hushmote.daemon.request_thread import RequestThread
from hushmote.daemon.supervisor import Supervisor
from hushmote.errors import UserError
from hushmote.ingest.pipeline import Pipeline
from hushmote.mqtt.listener import Listener
from hushmote.mqtt.publisher import Publisher
from hushmote.site.folder import Site, sync_file
from hushmote.site.journal import finish
from hushmote.site.lock import locked, settled
from hushmote.state.present import DerivedValue, StateChange
from hushmote.store.events import EventKind
from hushmote.store.store import Store
from hushmote.web.backend import Backend, Unstored

log = logging.getLogger(__name__)

# After each call to SQLite or a socket, the loop waits this long for a thread that renders a page.
# One receipt takes dozens of such calls, and Python's default is 5 ms.
_SWITCH_S = 0.0002


def run_gateway(site: Site) -> None:
    """Until SIGINT or SIGTERM, or until the store fails: unanswered, nodes keep their history."""
    sys.setswitchinterval(_SWITCH_S)
    share_one_heap()
    stamp, loader = declared_stamp(settled(site)), ConfigLoader(site)
    declared = loader.read()
    repairs = Repairs(site.store_file)
    with locked(site):
        while True:
            try:
                with keeping_systemd_waiting():
                    store = open_store(site, declared)
                with store:
                    return asyncio.run(_serve(site, store, loader, declared, stamp, repairs))
            except Exception as error:
                if not repairs.recover_from(error):
                    raise
            with suppress(UserError, OSError):  # `_watch` reports it
                finish(site)  # a correction that the repair broke off
                stamp, declared = declared_stamp(site), loader.read()


async def _serve(
    site: Site,
    store: Store,
    loader: ConfigLoader,
    declared: LoadedConfig,
    stamp: object,
    repairs: Repairs,
) -> None:
    main, loop = asyncio.current_task(), asyncio.get_running_loop()
    assert main
    for number in (signal.SIGINT, signal.SIGTERM):
        loop.add_signal_handler(number, main.cancel)
    gateway = Gateway(site, store, loader, tasks := asyncio.TaskGroup())
    try:
        async with tasks:
            gateway.start(declared, stamp)
            tasks.create_task(repairs.keep_checking(gateway.driver))
    except asyncio.CancelledError:
        periodic_tasks.leave_sign_of_life(gateway.driver)
        log.info("stopped")
    finally:
        gateway.requests.close()
        gateway.driver.close()
        await gateway.driver.worker.wait_closed()


class Gateway:
    def __init__(self, site: Site, store: Store, loader: ConfigLoader, tasks: asyncio.TaskGroup) -> None:
        self._site = site
        self._loader = loader
        self._applied: SiteConfig | None = None
        self._settings_problem = ""
        self._tasks = tasks
        self.driver = driver = Driver(site, Pipeline(store, self._publish), self._flush)
        self.requests = RequestThread(site, driver)
        self._links = Supervisor(site, driver, tasks)
        self._derived: dict[tuple[str, str, str], str] = {}
        backend = Backend(
            lambda: driver.pipeline.config,
            driver.state,
            driver.requests.read,
            self._perform,
            lambda: Unstored(
                dict(self._derived),
                driver.pipeline.heads(),
                self._links.states(),
                self._publisher.problem if self._publisher else "",
                self._settings_problem,
                dict(driver.pipeline.heard_on),
            ),
            in_worker=driver.worker.call,
        )
        self._http = HttpService(backend, driver, tasks)
        self._publisher: Publisher | None = None
        self._publishing: asyncio.Task[None] | None = None
        self._listener: Listener | None = None
        self._listening: asyncio.Task[None] | None = None

    def start(self, declared: LoadedConfig, stamp: object) -> None:
        driver = self.driver
        self._apply(declared, in_doubt=periodic_tasks.was_away(driver))
        periodic_tasks.note_kernel_boot(driver.pipeline.store)
        periodic_tasks.leave_sign_of_life(driver)
        sync_store(self._site)  # a killed gateway may have left commits that are not on the disk
        sync_file(self._site.folder)
        log.info("running %s; nodes declared: %d", self._site.folder, len(declared.config.nodes))
        for work in (driver.run(), control.serve(self._site, self._perform), self._watch(stamp)):
            self._tasks.create_task(work)
        self._tasks.create_task(periodic_tasks.keep_syncing(driver))
        self._tasks.create_task(periodic_tasks.keep_showing_life(driver))
        self._tasks.create_task(periodic_tasks.keep_checkpointing(driver, self._site.store_file))
        self._tasks.create_task(keep_notifying(driver))
        self._tasks.create_task(keep_sending_reports(driver))
        self._tasks.create_task(keep_to_retention(driver))
        heavy_turn = asyncio.Lock()
        for analysis in driver.pipeline.analyses:
            self._tasks.create_task(keep_analysing(driver, analysis.name, heavy_turn))
        gc.freeze()  # to look through all that has been loaded would hold up receipts for 50 ms
        tell_systemd("READY=1")

    def _reload(self) -> SiteConfig:
        declared = self._loader.read()
        if declared.config is not self._applied or set(declared.keys) != self.driver.pipeline.keys:
            self._apply(declared, in_doubt=True)
        return declared.config

    def _apply(self, declared: LoadedConfig, in_doubt: bool) -> None:
        self.driver.pipeline.follow_renames(declared.renames)
        self.driver.pipeline.configure(declared.config, declared.keys, self.driver.now_ms(), in_doubt)
        self.driver.edits += 1
        self.driver.commit()
        self._links.configure(declared.links)
        self._publish_to(declared.config.mqtt)
        self._listen(Listener.of(declared.config))
        self._http.configure(declared.config.http)
        self._applied = config = declared.config
        parts = [*self._links.problems(), *self._http.problems(), *part_names(config), *report_parts(config)]
        keep_parts(self.driver.pipeline.alerts, parts + [BROKER] * bool(config.mqtt), self.driver.now_ms())

    def _publish_to(self, mqtt: MqttConfig | None) -> None:
        if mqtt != (self._publisher and self._publisher.config):
            if self._publishing:
                self._publishing.cancel()
            self._publisher = Publisher(mqtt, self.driver) if mqtt else None
            if self._publisher:
                self._publishing = self._tasks.create_task(self._publisher.run(self.requests.ask))

    def _listen(self, listener: Listener | None) -> None:
        if listener != self._listener:
            if self._listening:
                self._listening.cancel()
            if listener and self._listener and listener.config != self._listener.config:
                self.driver.lose_touch(OVER_MQTT)  # what the old broker vouched for
            self._listener = listener
            self._listening = self._tasks.create_task(listener.run(self.driver)) if listener else None

    def _publish(self, change: StateChange) -> None:
        if isinstance(change, DerivedValue):
            self._derived[change.kind, change.node, change.channel] = change.as_json()
        if self._publisher:
            self._publisher.publish(change)

    def _flush(self) -> None:
        if self._publisher:
            self._publisher.flush()

    async def ask(self, fields: Mapping[str, Any]) -> dict[str, Any]:
        return await self.requests.ask(fields)

    async def pair(self, link: str, seconds: int | None) -> Pairing:
        return await self._links.pair(link, seconds)

    def derived(self, kind: str) -> list[tuple[str, str, str]]:
        return [(node, channel, text) for (its, node, channel), text in self._derived.items() if its == kind]

    def now_ms(self) -> int:
        return self.driver.now_ms()

    def health(self) -> Health:
        broker = {"broker": self._publisher.problem} if self._publisher else {}
        return health_of(self._site, self.driver, self._links.problems() | self._http.problems() | broker)

    async def _perform(
        self, action: Action[Arguments, Result], /, *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Result:
        context = Context(self._site, self.driver.pipeline, self._reload, self, self._loader.read)
        if any(action is query for query in QUERIES):  # they do not wait for the disk
            return await perform(context, action, *args, **kwargs)
        try:
            result = await perform(context, action, *args, **kwargs)
            self.driver.edits += 1
            self.driver.commit()
        except sqlite3.OperationalError as error:
            self._tasks.create_task(_fail(error))
            raise UserError(f"the store cannot be written ({error})") from None
        await self.driver.sync()
        return result

    async def _watch(self, applied: object) -> None:
        async for _ in file_changes(self._site, applied):
            try:
                await asyncio.to_thread(self._loader.read)  # so `_reload` finds it read
                self._reload()
                self._settings_problem = ""
                log.info("reloaded %s", self._site.config_file)
            except (UserError, OSError) as error:
                log.error("%s\nThe old settings stay in force.", error)
                self.driver.report(EventKind.BAD_SETTINGS, str(error))
                self._settings_problem = f"the old settings stay in force: {error}"
            self.driver.part_state(SETTINGS, self._settings_problem)


async def _fail(error: Exception) -> None:
    raise error
