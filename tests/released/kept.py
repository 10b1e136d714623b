"""What release 0.1.0 left behind, from 0.1.0.zip. All of it is invented.

site/                    two nodes, an adopted Tasmota, an import, alerts, marks and the audit log
backup.zip               of that site
export.csv, report.json  what that release gave for it
frames.json              the nodes' next two hours of frames, each as [time in ms, hexadecimal]
export_after_frames.csv
flash/NODE/              each node's files, after the outage that followed. Büro's backlog was full.
export_after_pages.csv   once both nodes had restarted, at RECONNECTED_MS, and delivered their pages
"""

import zipfile
from pathlib import Path

COMMIT = "3768e6d"
STOPPED_MS = 1_772_344_800_000  # when the site was copied: 2026-03-01T06:00Z
RECONNECTED_MS = STOPPED_MS + 74 * 3_600_000


def unpack(folder):
    with zipfile.ZipFile(Path(__file__).with_name("0.1.0.zip")) as archive:
        archive.extractall(folder)
    return folder


def flash_files(folder, node):
    return {path.name: path.read_bytes() for path in (folder / "flash" / node).iterdir()}
