"""The one spelling of the names of nodes, devices and channels."""

import unicodedata


def composed(name: str) -> str:
    """With ü as one character (Unicode NFC), where macOS writes a u and its dots. Both are one name."""
    return unicodedata.normalize("NFC", name)
