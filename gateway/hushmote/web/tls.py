"""The server's certificate. A renewed one is taken up at the next connection."""

import logging
import ssl
from pathlib import Path

from hushmote.errors import UserError

log = logging.getLogger(__name__)


def server_context(cert_file: Path, key_file: Path) -> ssl.SSLContext:
    def stamp() -> list[int]:
        return [path.stat().st_mtime_ns for path in (cert_file, key_file)]

    newest = first = load_certificate(cert_file, key_file)
    seen = stamp()

    def follow_renewal(connection: ssl.SSLObject, *_: object) -> None:
        nonlocal seen, newest
        try:
            if seen != (seen := stamp()):
                newest = load_certificate(cert_file, key_file)
        except (UserError, OSError) as problem:  # as when only one of the two has been replaced yet
            log.warning("%s. The old certificate stays in use.", problem)
        connection.context = newest

    first.sni_callback = follow_renewal
    return first


def load_certificate(cert_file: Path, key_file: Path) -> ssl.SSLContext:
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        context.load_cert_chain(cert_file, key_file, password="")  # or OpenSSL would ask on the terminal
    except OSError as error:
        why = "they must be a certificate and its key, in PEM and with no passphrase"
        why = why if isinstance(error, ssl.SSLError) else str(error.strerror)
        raise UserError(f"{cert_file.name} and {key_file.name} cannot be used for TLS: {why}") from None
    return context
