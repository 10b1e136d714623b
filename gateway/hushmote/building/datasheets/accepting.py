"""Writes accepted units and bounds into site.toml, leaving the owner's comments and layout as they are."""

from collections.abc import Mapping, Sequence
from typing import Any

import tomlkit

from hushmote.building.datasheets.proposals import Proposal
from hushmote.config.settings import SiteConfig
from hushmote.names import composed


def with_proposals(toml: bytes, config: SiteConfig, proposed: Mapping[str, Sequence[Proposal]]) -> bytes:
    text = toml.decode("utf-8-sig")
    document: Any = tomlkit.parse(text.replace("\r\n", "\n"))
    is_changed = False
    for node in proposed.keys() & config.nodes.keys():
        now = {channel.name: channel for channel in config.nodes[node].channels}
        for proposal in proposed[node]:
            wanted = {key: getattr(proposal, key) for key in ("unit", "live", "history")}
            if any(value != getattr(now[proposal.channel], key) for key, value in wanted.items()):
                # All three, since a bound that is left out would follow the other. The node's own table
                # takes them, so that others of its template keep theirs.
                table = document["nodes"]
                for name in (node, "channels", proposal.channel):
                    key = next((each for each in table if composed(each) == name), name)
                    if key not in table:
                        table[key] = tomlkit.inline_table()
                    table = table[key]
                table.update({key: value for key, value in wanted.items() if value != ""})
                is_changed = True
    if not is_changed:
        return toml
    return tomlkit.dumps(document).replace("\n", "\r\n" if "\r\n" in text else "\n").encode()
