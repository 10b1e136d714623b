"""A site as a program uses it. Reading takes no lock, so it works beside a running gateway.

The models, the importer and the graph are loaded only by the methods that need them.
"""

import asyncio
import json
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from hushmote.api.results import Forecast, History, Time, time_ms
from hushmote.building.sparql import protocol
from hushmote.building.sparql.client import Sparql
from hushmote.config.parsing import load_config
from hushmote.config.settings import SiteConfig
from hushmote.config.table import suggestion
from hushmote.errors import UserError
from hushmote.names import composed
from hushmote.series.calibrating import RAW, current
from hushmote.series.damage import read_past_damage
from hushmote.series.deleting import Extent, imported_extents
from hushmote.series.reader import ALWAYS, Reader
from hushmote.series.samples import Samples
from hushmote.series.silences import pages_with_gaps
from hushmote.site.folder import Site
from hushmote.site.keys import load_keys
from hushmote.site.lock import settled
from hushmote.state.present import State
from hushmote.store.alerts import Alert, Alerts
from hushmote.store.imports import Import, Imports
from hushmote.store.series import Series
from hushmote.store.store import Store
from hushmote.times import wall_clock_ms

if TYPE_CHECKING:
    from hushmote.actions.context import Action
    from hushmote.actions.corrections import Deleted, Renamed, Undone
    from hushmote.analyses.faults.episodes import Episode
    from hushmote.analyses.routines.knowledge import Knowledge
    from hushmote.api.importing import Imported

Names = str | Sequence[str]  # none stands for all
Result = TypeVar("Result")
PathLike = str | os.PathLike[str]

_XSD = "http://www.w3.org/2001/XMLSchema#"
_LITERALS: dict[str, Callable[[str], object]] = {
    f"{_XSD}integer": int,
    f"{_XSD}boolean": "true".__eq__,
    **{_XSD + name: float for name in ("decimal", "double", "float")},
}


def open_site(path: PathLike, create: bool = False) -> "OpenSite":
    """Raises UserError if the folder is no site, unless it may `create` one."""
    site = settled(Site(Path(path)))
    return OpenSite(site.ensure() if create else site.require())


class OpenSite:
    """Holds nothing open. Each method sees the site as it is when it is called."""

    def __init__(self, site: Site) -> None:
        self.files = site

    def __repr__(self) -> str:
        return f"open_site({str(self.files.folder)!r})"

    def config(self) -> SiteConfig:
        return load_config(self.files.config_file)

    def state(self) -> State:
        """Who is online and what each channel reads, from the gateway if one is running."""
        from hushmote.actions.queries import state
        from hushmote.daemon.control import connect
        from hushmote.ingest.stored_state import stored_state

        try:
            with connect(self.files) as call:
                return call(state)
        except (FileNotFoundError, ConnectionRefusedError):
            with self._reading() as store:
                return stored_state(store, self.config(), load_keys(self.files), wall_clock_ms())

    def series(self, node: Names = (), channel: Names = ()) -> list[Series]:
        """A channel has a series for each unit that it has been stored in."""
        with self._reading() as store:
            return chosen_series(store, node, channel)

    def history(
        self,
        node: str,
        channel: str,
        start: Time | None = None,
        end: Time | None = None,
        unit: str | None = None,
        raw: bool = False,
    ) -> History:
        """From `start` up to but not including `end`, converted to `unit` or else to the present unit."""
        if not (stored := self.series(node, channel)):
            raise UserError(f'nothing is stored for channel "{channel}" of node "{node}"')
        return History.joined(stored[-1], unit, self.pages(node, channel, start, end, raw))

    def pages(
        self,
        node: Names = (),
        channel: Names = (),
        start: Time | None = None,
        end: Time | None = None,
        raw: bool = False,
    ) -> Iterator[tuple[Series, Samples]]:
        """History a week at a time, for more than fits in memory."""
        config, (start_ms, end_ms) = self.config(), _range_ms(start, end)
        next_ms: dict[int, int] = {}  # by series: how far it has come, in case the store proves damaged

        def read(store: Store) -> Iterator[tuple[Series, Samples]]:
            reader = Reader(store, RAW if raw else current(store, config))
            for series in chosen_series(store, node, channel):
                for page in pages_with_gaps(reader, series, next_ms.get(series.id, start_ms), end_ms):
                    next_ms[series.id] = int(page.time_ms[-1]) + 1
                    yield series, page

        is_whole = not (node or channel) and (start_ms, end_ms) == ALWAYS
        return read_past_damage(self.files.store_file, read, is_whole)

    def import_files(
        self, *paths: PathLike, dry_run: bool = False, yes: bool = False, **options: Any
    ) -> "Imported":
        """Takes what `hushmote import` does. The other options are the fields of `ReadOptions`."""
        from hushmote.api.importing import import_files, refuse_mixing
        from hushmote.ingest.files.options import ReadOptions

        read = ReadOptions(site_zone=self.config().declared_time_zone, **options)
        files, confirm = [Path(each) for each in paths], None if yes else refuse_mixing
        return _apart(lambda: import_files(self.files, files, read, dry_run=dry_run, confirm=confirm))

    def imports(self) -> list[tuple[Import, list[Extent]]]:
        """Each import, oldest first, with what it stored in the series that are still there."""
        with self._reading() as store:
            table = store.table(Imports)
            return [(it, [*imported_extents(store, table.pieces(it.id)).values()]) for it in table.all()]

    def undo_import(self, which: int | PathLike = "", dry_run: bool = False) -> "Undone":
        """Takes back the last import, or the one with this number, or the last of a file with this name."""
        from hushmote.actions.corrections import plan_undo, undo_import

        if not dry_run:
            return self._call(undo_import, str(which))
        with self._reading() as store:
            return plan_undo(str(which), self.files, self.config(), store)[1]

    def rename(self, old: str, new: str) -> "Renamed":
        """Gives a node, a device or an imported name another name. All that belongs to it follows."""
        from hushmote.actions.corrections import rename

        return self._call(rename, old, new)

    def delete(
        self,
        node: str,
        channel: str | None = None,
        start: Time | None = None,
        end: Time | None = None,
        reason: str = "",
        dry_run: bool = False,
    ) -> "Deleted":
        """Deletes history without asking. With no channel or time, the node's settings and keys go too."""
        from hushmote.actions.corrections import Selection, delete, plan_deletion

        if channel == "":  # as from a script's unset variable, which must not mean the whole node
            raise UserError("the channel's name is empty")
        selection = Selection(node, channel or "", *_range_ms(start, end))
        if not dry_run:
            return self._call(delete, selection, reason)
        with self._reading() as store:
            return plan_deletion(selection, reason, self.files, self.config(), store)[1]

    def alerts(self) -> list[Alert]:
        """Those that are in force, or are yet to be acknowledged."""
        with self._reading() as store:
            return store.table(Alerts).open()

    def faults(
        self, node: Names = (), channel: Names = (), start: Time | None = None, end: Time | None = None
    ) -> "list[Episode]":
        """The episodes that overlap the range, in order of time."""
        from hushmote.analyses.faults.episodes import episodes

        range_ms = _range_ms(start, end)
        with self._reading() as store:
            chosen = chosen_series(store, node, channel)
            found = [each for series in chosen for each in episodes(store.marks, series, *range_ms)]
        return sorted(found, key=lambda each: each.start_ms)

    def forecasts(self, node: Names = (), channel: Names = ()) -> list[Forecast]:
        """Of the analogue channels that are live. If none is, of the hour after their last reading."""
        from hushmote.actions.queries import derived
        from hushmote.api.forecasting import latest_round, next_hour
        from hushmote.daemon.control import connect

        state, published = self.state(), []
        with suppress(FileNotFoundError, ConnectionRefusedError), connect(self.files) as call:
            published = call(derived, "forecast")
        with self._reading() as store:
            chosen = chosen_series(store, node, channel)
            return latest_round(published, state, chosen) or next_hour(store, self.config(), state, chosen)

    def routines(self) -> "Knowledge":
        from hushmote.analyses.routines.learning import present_knowledge

        config = self.config()
        with self._reading() as store:
            return present_knowledge(store, config)

    def query(self, sparql: str, seconds: float = protocol.Limits.time_s) -> list[dict[str, object]] | bool:
        """The rows of a SELECT, with numbers as numbers, or the answer to an ASK."""
        answer = json.loads(self.query_as(sparql, [protocol.JSON], seconds))
        if "boolean" in answer:
            return bool(answer["boolean"])
        return [
            {name: _LITERALS.get(term.get("datatype"), str)(term["value"]) for name, term in row.items()}
            for row in answer["results"]["bindings"]
        ]

    def query_as(
        self, sparql: str, media_types: Sequence[str], seconds: float = protocol.Limits.time_s
    ) -> str:
        """The result in the first of the formats that suits the query."""

        async def ask() -> str:
            client = Sparql(self.files.folder, protocol.Limits(time_s=seconds))
            try:
                return (await client.ask(sparql, list(media_types))).body.decode()
            finally:
                await client.close()

        return _apart(lambda: asyncio.run(ask()))

    def _call(self, action: "Action[..., Result]", *arguments: object) -> Result:
        from hushmote.daemon.session import session

        def work() -> Result:
            with session(self.files) as call:
                return call(action, *arguments)

        return _apart(work)

    @contextmanager
    def _reading(self) -> Iterator[Store]:
        with Store.for_reading(settled(self.files).store_file) as store:
            store.begin()
            yield store


def chosen_series(store: Store, node: Names, channel: Names) -> list[Series]:
    series = store.series.by_last_use()
    for what, given in (("node", node), ("channel", channel)):
        names = [composed(each) for each in ([given] if isinstance(given, str) else given)]
        known = sorted({getattr(each, what) for each in series})
        for name in names:
            if name not in known:
                raise UserError(f'nothing is stored for {what} "{name}". {suggestion(name, known)}')
        series = [each for each in series if not names or getattr(each, what) in names]
    return series


def _apart(work: Callable[[], Result]) -> Result:
    """Does work that runs an event loop. A notebook has one running already, so there it takes a thread."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(work).result()
    return work()


def _range_ms(start: Time | None, end: Time | None) -> tuple[int, int]:
    start_ms, end_ms = time_ms(start, ALWAYS[0]), time_ms(end, ALWAYS[1])
    if end_ms <= start_ms:
        raise UserError("the range must end after it starts")
    return start_ms, end_ms
