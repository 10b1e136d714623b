"""One way of reaching a person.

Each message gets a process. One that hangs can be killed, which a thread cannot, and the gateway
is spared Apprise's memory.
"""

import asyncio
import base64
import hashlib
import json
import sys
from asyncio.subprocess import DEVNULL, PIPE
from dataclasses import dataclass, field
from typing import NamedTuple

from hushmote.alerts import apprise_process
from hushmote.config.settings import SiteConfig
from hushmote.subprocesses import kill

_PROBLEMS = {
    apprise_process.SENT: "",
    apprise_process.NOT_DELIVERED: "the service could not be reached, or refused the message",
    apprise_process.NOT_UNDERSTOOD: "Apprise does not understand its URL",
}


class Attachment(NamedTuple):
    name: str
    content: bytes


@dataclass(frozen=True)
class Notifier:
    number: int  # among the URLs of [alerts], and then of its routes
    url: str = field(repr=False)

    @property
    def name(self) -> str:
        return f"notifier {self.number} ({self.url.partition(':')[0]})"

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.url.encode()).hexdigest()[:16]

    async def send(
        self,
        title: str,
        body: str,
        timeout_s: float = apprise_process.TIMEOUT_S,
        attachment: Attachment | None = None,
    ) -> str:
        """Gives what went wrong, or nothing. A service that takes no files gets the text alone."""
        file = attachment and [attachment.name, base64.b64encode(attachment.content).decode()]
        try:
            child = await asyncio.create_subprocess_exec(
                sys.executable, "-P", apprise_process.__file__, stdin=PIPE, stdout=DEVNULL, stderr=DEVNULL
            )
        except OSError as error:
            return f"Apprise could not be started ({error.strerror})"
        try:
            await asyncio.wait_for(
                child.communicate(json.dumps([self.url, title, body, file]).encode()), timeout_s
            )
        except TimeoutError:
            return f"it did not finish in {timeout_s:g} s"
        finally:
            kill(child)
            status = await child.wait()
        return _PROBLEMS.get(status, f"Apprise stopped with status {status}")


def notifiers_of(config: SiteConfig) -> list[Notifier]:
    return [Notifier(number, url) for number, url in enumerate(config.alerts.urls, 1)]


def sender(config: SiteConfig) -> str:
    """Starts each title, so that a person with several sites knows which one speaks."""
    return f"Hushmote {config.folder.resolve().name}" if config.folder else "Hushmote"
