import os
import socket

import pytest

from hushmote.web.guard import is_own_user

NOBODY = 65534


def socket_of_a_stranger(family, monkeypatch):
    """Root makes one as another user. Anybody else becomes a stranger to their own."""
    if os.geteuid():
        monkeypatch.setattr(os, "geteuid", lambda: NOBODY)
        return socket.socket(family)
    os.seteuid(NOBODY)
    try:
        return socket.socket(family)
    finally:
        os.seteuid(0)


@pytest.mark.parametrize(
    ("listen", "target"), [("127.0.0.1", "127.0.0.1"), ("127.0.0.1", "::ffff:127.0.0.1"), ("::1", "::1")]
)
def test_only_an_open_connection_of_our_own_user_counts(listen, target, monkeypatch):
    def family(address):
        return socket.AF_INET6 if ":" in address else socket.AF_INET

    def ends_of(client):
        client.connect((target, server.getsockname()[1]))
        accepted.append(connection := server.accept()[0])
        return connection.getpeername()[:2], connection.getsockname()[:2]

    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        if ":" in target:
            pytest.skip("this machine has no IPv6")
    accepted = []
    with socket.create_server((listen, 0), family=family(listen)) as server:
        with socket.socket(family(target)) as own:
            ends = ends_of(own)
            assert is_own_user(*ends)
        assert not is_own_user(*ends)
        with socket_of_a_stranger(family(target), monkeypatch) as stranger:
            assert not is_own_user(*ends_of(stranger))
    for connection in accepted:
        connection.close()
