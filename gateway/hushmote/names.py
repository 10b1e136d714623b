"""Names: their one spelling, what they may hold, and how they become levels of an MQTT topic."""

import re
import unicodedata

MAX_NAME_LENGTH = 100
_ESCAPES = {ord(special): f"%{ord(special):02X}" for special in "%/+#"}
_ANNOUNCEMENT = re.compile(r"/device/hushmote_[0-9a-f]{16}/config$")


def composed(name: str) -> str:
    """With ü as one character (Unicode NFC), where macOS writes a u and its dots. Both are one name."""
    return unicodedata.normalize("NFC", name)


def name_problem(name: str) -> str | None:
    """Why this cannot name a node or a channel. Any other text can."""
    if not name.strip() or len(name) > MAX_NAME_LENGTH:
        return f"a name must have 1 to {MAX_NAME_LENGTH} characters"
    if not name.replace("\xa0", " ").isprintable():
        return "a name cannot hold control characters"
    return None


def is_announcement(name: str) -> bool:
    """Is this where some gateway describes a node to Home Assistant?"""
    return bool(_ANNOUNCEMENT.search(name))


def level(name: str) -> str:
    return name.translate(_ESCAPES)


def topic(prefix: str, *levels: str) -> str:
    return "/".join([prefix, *map(level, levels)])
