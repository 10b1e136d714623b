"""Published files, against their first rows and their counts of rows."""

import numpy as np
import pytest

from hushmote.ingest.files.options import ReadOptions
from hushmote.ingest.files.reader import read_recording
from tests.conftest import ROOT
from tests.gateway.ingest.files.files import ms

DATA = ROOT.parent / "shared" / "data"
pytestmark = pytest.mark.skipif(not DATA.is_dir(), reason="the public data sets are not beside the project")


@pytest.mark.parametrize(
    ("name", "rows", "time", "channel", "value"),
    [
        ("exports/AirQualityUCI.csv", 9357, "2004-03-10T18:00Z", "CO(GT)", 2.6),
        ("exports/AirQualityUCI.xlsx", 9357, "2004-03-10T18:00Z", "CO(GT)", 2.6),
        ("exports/office_temperature_fahrenheit.csv", 7267, "2013-07-04T00:00Z", "value", 69.88083514),
        ("occupancy/datatest2.txt", 9752, "2015-02-11T14:48Z", "temperature", 21.76),
        ("events/kasteren_a.csv", 2360, "2008-02-25T00:20:14Z", "state", 1),
        ("buildings/open_smart_home/Kitchen_Temperature.csv", 10435, "2017-03-09T01:12:35Z", "value", 17.48),
        ("intel_lab/mote_01.txt.gz", 43047, "2004-02-28T00:59:16.027Z", "voltage", 2.69964),
    ],
)
def test_a_published_file_is_read_whole(name, rows, time, channel, value):
    batches = list(read_recording(DATA / name, ReadOptions(timezone="UTC", missing=("-200",))))
    assert sum(len(batch.time_ms) for batch in batches) == rows
    assert (batches[0].time_ms[0], batches[0].values[channel][0]) == (ms(time), value)
    assert not any(np.any(values == -200) for batch in batches for values in batch.values.values())
