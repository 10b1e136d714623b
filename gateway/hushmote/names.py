"""The one spelling of the names of nodes, devices and channels."""

import unicodedata

MAX_NAME_LENGTH = 100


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
