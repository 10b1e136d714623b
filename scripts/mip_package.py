"""Write firmware/package.json, which lists the firmware's files for MicroPython's `mip`."""

import json
import re
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
FIRMWARE = ROOT / "firmware"


def package() -> str:
    source = (ROOT / "gateway/hushmote/__init__.py").read_text()
    version = re.findall(r'__version__ = "(.*)"', source)[0]
    paths = sorted(path.relative_to(FIRMWARE).as_posix() for path in FIRMWARE.glob("hushmote_node/**/*.py"))
    urls = ",\n".join(f"    {json.dumps([path, path])}" for path in paths)
    return f'{{\n  "version": "{version}",\n  "urls": [\n{urls}\n  ]\n}}\n'


if __name__ == "__main__":
    (FIRMWARE / "package.json").write_text(package())
