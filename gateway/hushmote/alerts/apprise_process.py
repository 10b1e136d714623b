"""Sends one message through Apprise, as a process of its own. The URL comes on stdin, out of `ps`'s sight."""

import base64
import json
import logging
import signal
import sys
import tempfile
from contextlib import nullcontext
from pathlib import Path

SENT, NOT_DELIVERED, NOT_UNDERSTOOD = 0, 3, 4
TIMEOUT_S = 60


def main() -> int:
    signal.alarm(2 * TIMEOUT_S)  # for when the gateway is killed, and cannot end this
    import apprise

    logging.disable()  # its messages can quote the URL
    url, title, body, file = json.load(sys.stdin)
    if (service := apprise.Apprise.instantiate(url)) is None:
        return NOT_UNDERSTOOD
    kind, attached = apprise.NotifyType.INFO if file else apprise.NotifyType.WARNING, None
    with tempfile.TemporaryDirectory() if file else nullcontext() as folder:  # an alert needs no disk
        if file and service.attachment_support:
            Path(attached := f"{folder}/{file[0]}").write_bytes(base64.b64decode(file[1]))
        # Said to be plain text, it is escaped for a service that takes HTML.
        sent = apprise.Apprise(service).notify(body, title, kind, apprise.NotifyFormat.TEXT, attach=attached)
    return SENT if sent else NOT_DELIVERED


if __name__ == "__main__":
    sys.exit(main())
