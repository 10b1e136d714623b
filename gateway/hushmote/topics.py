"""Topic names. Whatever a node or channel is called, it stays one level."""

import re

_ESCAPES = {ord(special): f"%{ord(special):02X}" for special in "%/+#"}
_ANNOUNCEMENT = re.compile(r"/device/hushmote_[0-9a-f]{16}/config$")


def is_announcement(name: str) -> bool:
    """Is this where some gateway describes a node to Home Assistant?"""
    return bool(_ANNOUNCEMENT.search(name))


def level(name: str) -> str:
    return name.translate(_ESCAPES)


def topic(prefix: str, *levels: str) -> str:
    return "/".join([prefix, *map(level, levels)])
