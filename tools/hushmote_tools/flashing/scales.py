"""Refuses to flash a node again while it is unclear which unit a sensor's scale leads to.

A scale such as `per_pulse = 10` leads to its channel's unit, unless the sensor states one. If the channel
has since gone from L to m³, the owner may or may not have changed the scale too.
"""

from hushmote.config.settings import SiteConfig
from hushmote.ingest.nodes.channel_units import as_read
from hushmote.site.folder import Site
from hushmote.site.keys import Key
from hushmote.store.store import Store
from hushmote.units import SAME, conversion
from hushmote_tools.flashing.wiring import check_wiring


def check_scales(site: Site, config: SiteConfig, last_key: Key) -> None:
    node = config.nodes[last_key.node]
    assert node.table, "a node to flash comes from site.toml"
    with Store.for_reading(site.store_file) as store:
        board = next((row.id for row in store.boards.all() if row.fingerprint == last_key.fingerprint), 0)
        earlier = dict(zip(dict(last_key.layout), as_read(store, last_key, board, node).units, strict=True))
    wiring = check_wiring(site, config, node)
    for channel, (name, quantity) in zip(node.channels, wiring.sources, strict=True):
        plan, before = wiring.sensors[name], earlier[channel.name].board if channel.name in earlier else ""
        is_unstated = "unit" in plan.options and not plan.quantities[quantity].unit
        if is_unstated and before and conversion(before, channel.unit) not in (None, SAME):
            node.table.table("sensors").table(name).fail(
                None,
                f"it was flashed to read {channel.name} in {before}, but that is now in {channel.unit}."
                f' If its scale is as it was, add unit = "{before}" here, and the gateway converts.'
                f' If you have changed the scale, add unit = "{channel.unit}"',
            )
