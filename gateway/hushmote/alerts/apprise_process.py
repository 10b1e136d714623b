"""Sends one message through Apprise, as a process of its own. The URL comes on stdin, out of `ps`'s sight."""

import json
import logging
import signal
import sys

SENT, NOT_DELIVERED, NOT_UNDERSTOOD = 0, 3, 4
TIMEOUT_S = 60


def main() -> int:
    signal.alarm(2 * TIMEOUT_S)  # for when the gateway is killed, and cannot end this
    import apprise

    logging.disable()  # its messages can quote the URL
    url, title, body = json.load(sys.stdin)
    if (service := apprise.Apprise.instantiate(url)) is None:
        return NOT_UNDERSTOOD
    # Said to be plain text, it is escaped for a service that takes HTML.
    sent = apprise.Apprise(service).notify(body, title, apprise.NotifyType.WARNING, apprise.NotifyFormat.TEXT)
    return SENT if sent else NOT_DELIVERED


if __name__ == "__main__":
    sys.exit(main())
