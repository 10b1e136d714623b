"""A mail server on loopback."""

from email import message_from_bytes, policy

from aiosmtpd.controller import Controller

from hushmote_tools.simulator.ports import free_port


class MailServer:
    def __init__(self):
        self._mails = []  # (recipients, message)
        self._controller = Controller(
            self, "127.0.0.1", free_port(), server_hostname="localhost", ready_timeout=60
        )

    def url(self, person):
        """For Apprise."""
        place = f"127.0.0.1:{self._controller.port}"
        return f"mailto://{place}?from=gateway@clinic.example&to={person}@clinic.example&format=text"

    def inbox(self, person):
        return [mail for recipients, mail in list(self._mails) if f"{person}@clinic.example" in recipients]

    async def handle_DATA(self, server, session, envelope):
        self._mails.append((envelope.rcpt_tos, message_from_bytes(envelope.content, policy=policy.default)))
        return "250 OK"

    def __enter__(self):
        self._controller.start()
        return self

    def __exit__(self, *_):
        self._controller.stop()
