import pytest

from tests.gateway.links.zigbee.bench import Bench


@pytest.fixture
def bench(tmp_path):
    bench = Bench(tmp_path)
    yield bench
    bench.close()


@pytest.fixture
def stick(bench):
    return bench.stick("stick")
