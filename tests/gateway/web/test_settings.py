from dataclasses import replace

import pytest

from hushmote.config.http import HttpConfig
from hushmote.config.parsing import load_config
from hushmote.errors import UserError
from hushmote.site.folder import Site

TOKEN = "0123456789abcdef0123"


def declared(folder, text):
    (folder / "site.toml").write_text(f"[http]\n{text}\n")
    return load_config(folder / "site.toml").http


def test_a_new_site_listens_on_loopback_alone_and_has_a_token_of_its_own(tmp_path):
    one, other = (load_config(Site(tmp_path / name).ensure().config_file).http for name in "ab")
    assert replace(one, token="") == declared(tmp_path, "") == HttpConfig(("127.0.0.1",), 8470)
    assert len(one.token) == 48
    assert one.token != other.token


def test_addresses_and_names_are_taken_as_people_write_them(tmp_path):
    assert declared(tmp_path, 'listen = ["LocalHost", "127.0.0.1", "::1"]').listen == ("127.0.0.1", "::1")
    config = declared(tmp_path, f'listen = "0.0.0.0"\ntoken = "{TOKEN}"\nhosts = "Pi.Example."')
    assert (config.listen, config.hosts) == (("0.0.0.0",), {"pi.example"})
    assert TOKEN not in repr(config)


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ('listen = "0.0.0.0"', "needs `token`"),
        ('listen = ["::1", "::"]', "needs `token`"),
        ('hosts = ["pi.example"]', "needs `token`"),
        ('listen = ""', "IP address"),
        ('listen = "127.0.0.1:80"', "The port has its own setting"),
        ('hosts = "https://pi.example/"', "just a name"),
        ('token = ""', "openssl rand"),
        ('token = "secret"', "openssl rand"),
        ('token = "secret secret secret secret"', "openssl rand"),
        ('tokn = "secret"', "Did you mean `token`"),
        ("port = 0", "from 1 to 65535"),
    ],
)
def test_a_mistake_names_its_line_and_never_the_token(tmp_path, text, problem):
    with pytest.raises(UserError, match=f"line 2: .*{problem}") as raised:
        declared(tmp_path, text)
    assert "secret" not in str(raised.value)
