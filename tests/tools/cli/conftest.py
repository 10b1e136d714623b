import shutil

import pytest

from hushmote.site.folder import Site


@pytest.fixture
def site(original, tmp_path):
    """A fresh copy of the site that the module's `original` fixture has built once."""
    return Site(shutil.copytree(original, tmp_path / "site"))


@pytest.fixture
def run(hushmote, site):
    return lambda *arguments, **options: hushmote(*arguments, "--site", site.folder, **options)
