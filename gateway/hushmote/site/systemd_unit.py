"""A systemd unit that runs one site, with no more rights than that takes."""

import grp
import pwd
import sys
from importlib.resources import files
from string import Template

from hushmote.errors import UserError
from hushmote.site.folder import Site

_HARDWARE_GROUPS = ("dialout", "bluetooth")


def unit_for(site: Site) -> str:
    """It runs as whoever owns the site, so `sudo` does not change the result."""
    folder = site.folder.resolve()
    if not f"{folder}{sys.executable}".isprintable():
        raise UserError("systemd cannot take a path with control characters in it")
    known = {group.gr_name for group in grp.getgrall()}
    return Template((files(__package__) / "hushmote.service").read_text()).substitute(
        user=pwd.getpwuid(site.config_file.stat().st_uid).pw_name,
        groups=" ".join(name for name in _HARDWARE_GROUPS if name in known),
        python=_quoted(sys.executable),
        folder=_quoted(str(folder)),
        folder_argument=_quoted(str(folder)).replace("$", "$$"),
    )


def _quoted(path: str) -> str:
    return '"' + path.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%") + '"'
