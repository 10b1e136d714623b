"""A snapshot of the site, from which the graph is built. Only the parts that have changed are read again."""

from dataclasses import dataclass, replace
from pathlib import Path

from hushmote.building.channels import Channel, list_channels
from hushmote.building.files import Stamps, imported_files, stamps
from hushmote.building.places import Places, locate
from hushmote.config.parsing import load_config
from hushmote.config.settings import SiteConfig
from hushmote.errors import UserError
from hushmote.site.folder import Site
from hushmote.store.building import Stays
from hushmote.store.store import Store


@dataclass(frozen=True)
class SiteSnapshot:
    store: Store
    now_ms: int
    config: SiteConfig
    places: Places
    channels: list[Channel]
    files: Stamps  # site.toml, then the imported ones
    stored: object  # all that `places` and `channels` took from the store


def look(folder: Path, store: Store, now_ms: int, before: SiteSnapshot | None = None) -> SiteSnapshot:
    site = Site(folder).require()
    files = stamps([site.config_file, *imported_files(folder)])
    series = store.series.by_last_use()
    stored = series, store.table(Stays).all()
    if before and (before.files, before.stored) == (files, stored):
        return replace(before, store=store, now_ms=now_ms)
    config = before.config if before and before.files == files else load_config(site.config_file)
    places = locate(config, store, now_ms)
    if places.problem:
        raise UserError(places.problem)
    return SiteSnapshot(
        store, now_ms, config, places, list_channels(config, places.plan, series), files, stored
    )
