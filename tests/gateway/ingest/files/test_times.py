import random
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from hushmote.errors import UserError
from tests.gateway.ingest.files.files import ms, read


def times(folder, cells, header="time", **options):
    text = f"{header};v\n" + "".join(f"{cell};1\n" for cell in cells)
    return [time for time, _ in read(folder, text, **options)["site", "v"]]


@pytest.mark.parametrize(
    "cell",
    [
        *("2024-01-15T13:05:00Z", "2024-01-15 13:05", "2024/1/15 13:05:00.000000000", "20240115T130500Z"),
        *("2024-01-15T14:05:00+01:00", "2024-01-15 07:35:00 -0530", "2024-01-15 13:05:00 UTC"),
        *("15.01.2024 13:05", "15/01/2024 13.05.00", "1/15/2024 1:05 PM", "1/15/24, 1:05:00\u202fpm"),
        *("15-Jan-24 13:05", "January 15th, 2024 at 1:05 p.m.", "Mon, 15 Jan 2024 13:05:00 GMT"),
        *("1705323900", "1705323900,0", "1705323900000", "1705323900000000", "1705323900000000000"),
    ],
)
def test_every_spelling_gives_the_same_time(tmp_path, cell):
    assert times(tmp_path, [cell], timezone="UTC") == [ms("2024-01-15T13:05Z")]


@pytest.mark.parametrize(
    ("cell", "options", "expected"),
    [
        ("1/15/2024 12:30 AM", {"timezone": "UTC"}, "2024-01-15T00:30Z"),
        ("2024-01-15 24:00", {"timezone": "UTC-05:00"}, "2024-01-16T05:00Z"),
        (
            "2024-01-15 10:00:00.25",
            {"header": "Time (UTC)", "timezone": "Asia/Tokyo"},
            "2024-01-15T10:00:00.25Z",
        ),
        ("2024-10-27 02:30 CET", {"timezone": "Europe/Rome"}, "2024-10-27T01:30Z"),
        ("01/02/2024", {"timezone": "UTC", "date_order": "mdy"}, "2024-01-02T00:00Z"),
        ("02/02/2024", {"timezone": "UTC"}, "2024-02-02T00:00Z"),
        ("15|01|2024 10h", {"timezone": "UTC", "time_format": "%d|%m|%Y %Hh"}, "2024-01-15T10:00Z"),
        ("86400.5", {"time_format": "s"}, "1970-01-02T00:00:00.5Z"),
        ("2024-10-27 02:30", {"timezone": "Europe/Rome", "repeated_hour": "second"}, "2024-10-27T01:30Z"),
    ],
)
def test_options_and_headers_settle_a_time(tmp_path, cell, options, expected):
    assert times(tmp_path, [cell], **options) == [ms(expected)]


@pytest.mark.parametrize(("last", "first"), [("13/02/2024", "2024-02-01"), ("02/13/2024", "2024-01-02")])
def test_the_last_row_of_a_long_file_settles_the_order_of_the_first(tmp_path, last, first):
    assert times(tmp_path, ["01/02/2024"] * 40_000 + [last], timezone="UTC")[0] == ms(first + "T00:00Z")


@pytest.mark.parametrize("zone", ["Europe/Rome", "America/Havana", "America/Santiago", "Australia/Lord_Howe"])
@pytest.mark.parametrize("direction", [1, -1])
def test_a_year_of_local_times_comes_back_as_utc(tmp_path, zone, direction):
    draw, start = random.Random(1), ms("2023-01-01T00:00Z") // 1000
    seconds = [start + 840 * step + draw.randrange(30) for step in range(37_500)][::direction]
    cells = [f"{datetime.fromtimestamp(s, ZoneInfo(zone)):%d.%m.%Y %H:%M:%S}" for s in seconds]
    assert times(tmp_path, cells, timezone=zone) == [s * 1000 for s in seconds]


def test_each_hourly_node_passes_through_the_repeated_hour_on_its_own(tmp_path):
    rows = [f"2024-10-27 0{hour}:00,{node},1\n" for hour in (1, 2, 2, 3) for node in "ab"]
    series = read(tmp_path, "time,node,v\n" + "".join(rows), timezone="Europe/Rome")
    for node in "ab":
        assert [datetime.fromtimestamp(t / 1000, UTC).hour for t, _ in series[node, "v"]] == [23, 0, 1, 2]


@pytest.mark.parametrize(
    ("cells", "zone", "message"),
    [
        (["2024-01-15T10:00Z", "2024-01-15 10:01"], None, "line 3: .* no time zone.*--timezone"),
        (["01/01/2024", "01/02/2024"], "UTC", "line 3: '01/02/2024' .*--date-order dmy.*--date-order mdy"),
        (["24/01/15"], "UTC", "--date-order dmy.*--date-order ymd"),
        (["13/01/2024", "01/14/2024"], "UTC", "line 3: '01/14/2024' is not a date"),
        (["2023-02-29 10:00"], "UTC", "line 2: .* not a date"),
        (["2024-01-15 25:00"], "UTC", "no such time of day"),
        (["2024-03-31 02:30"], "Europe/Rome", "line 2: .* skipped.*--timezone"),
        (["2024-10-27 01:00", "2024-10-27 02:30"], "Europe/Rome", "line 3: .* twice.*--repeated-hour"),
        (["2024-01-15 10:00 CST"], "UTC", "showed CST"),
        (["2024011510"], "UTC", "--time-format"),
        (["1.70532E+12"], "UTC", "--time-format"),
        (["123456"], "UTC", "--time-format"),
        (["10:00:00"], "UTC", "not a date and time"),
        (["2024-01-15"], "Mars/Base", "Mars/Base is not known"),
    ],
)
def test_a_doubtful_time_is_refused_with_its_cause(tmp_path, cells, zone, message):
    with pytest.raises(UserError, match=message):
        times(tmp_path, cells, timezone=zone)


def test_a_spreadsheets_count_of_days_needs_its_option(tmp_path):
    text = "time;t\n45362,9166666667;1\n"
    with pytest.raises(UserError, match="--time-format excel"):
        read(tmp_path, text, timezone="UTC")
    found = read(tmp_path, text, timezone="Europe/Rome", time_format="excel")
    assert found == {("site", "t"): [(ms("2024-03-11T21:00Z"), 1)]}
