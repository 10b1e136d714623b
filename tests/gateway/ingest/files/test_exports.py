import gzip
import re
import shlex
from zoneinfo import ZoneInfo

import pytest

from hushmote.errors import UserError
from hushmote.ingest.files.channel_names import channel_names
from tests.gateway.ingest.files.exports import EXPORTS
from tests.gateway.ingest.files.files import batches, ms, read
from tests.gateway.ingest.files.test_source import workbook

A, B = "2026-05-14T10:00:00Z", "2026-05-14T10:10:00Z"
READINGS = [(ms(A), 4.5), (ms(B), 6)]
ROME = ZoneInfo("Europe/Rome")


@pytest.mark.parametrize("maker", EXPORTS)
def test_an_export_gives_its_readings_and_nothing_else(tmp_path, maker):
    text, units, timezone, node = EXPORTS[maker]
    series = read(tmp_path, text, timezone=timezone)
    filled = {names: rows for names, rows in series.items() if any(value for _, value in rows)}
    assert filled == {(node, channel): READINGS for channel in units}
    for batch in batches(tmp_path, text, timezone=timezone):
        assert {channel: batch.units.get(channel, "") for channel in units} == units


@pytest.mark.parametrize(
    ("headers", "expected"),
    [
        ("CO2 ppm|RH, %|Import T1 kWh|Radon Bq/m3", "co2=ppm|RH=%|Import T1=kWh|Radon=Bq/m3"),
        ("Temp deg C|EC (mS/cm)|Noise (dBA)|°C", "Temp=°C|EC=mS/cm|Noise=dBA|°C=°C"),
        ("pressure_hpa|battery_v|rain_mm|power_mw", "pressure_hpa=hPa|battery_v=V|rain_mm=mm|power_mw="),
        ("Temp (°C)  #9724974|Temp (°C) #9724975", "Temp 9724974=°C|Temp 9724975=°C"),
        ("Active energy Wh (C)|Power (C)|Water (C)", "Active energy (C)=Wh|Power (C)=|Water=°C"),
        ("Current (A)|Fan (V)", "Current=A|Fan=V"),
        ("Probe (A)|Probe (B)|Probe (C)", "Probe (A)=|Probe (B)=|Probe (C)="),
        ("Room A|Facade W|Voltage A|Gas meter", "Room A=|Facade W=|Voltage A=|Gas meter="),
        ("Temp min|Temp (in)|Rain (in)|Flow in/out", "Temp min=|Temp (in)=|Rain=in|Flow in/out="),
        ("Wine bar|Temp, cellar|Temp (indoor)|Unit A/C", "Wine bar=|Temp, cellar=|Temp (indoor)=|Unit A/C="),
    ],
)
def test_a_unit_is_told_from_the_rest_of_a_header(headers, expected):
    found = channel_names(headers.split("|"), [""] * (headers.count("|") + 1))
    assert "|".join(f"{each.name}={each.unit}" for each in found) == expected


def test_an_event_at_the_end_of_a_long_file_is_no_gap_and_a_late_probe_is_kept(tmp_path):
    rows = "".join(f"{1778752800 + second},1,,\n" for second in range(40_000))
    notes = []
    found = read(
        tmp_path, f"time,t,late,End\n{rows}1778900000,2,3,\n1778900001,,,Logged\n", note=notes.append
    )
    assert [series[-1] for series in found.values()] == [(1778900000_000, 2), (1778900000_000, 3)]
    assert set(notes) == {"Left out, as they hold words and no readings: 'End'."}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("time,probe,t\n" + "1778752800,top,1\n" * 20_000 + "1778752801,low,2\n", "--node-column probe"),
        (f"time,probe,t\n{A},top,1\n{B},,2\n{A},low,3\n", "'top' in column probe"),
        (f"time,t,Temp (°C)\n{A},1,ERR\n{B},2,ERR\n", "--missing=ERR"),
        (f"time,t,x\n{A},1,<0.1\n{B},2,\n", "'<0.1' in column x"),
        (f"Time 1,a,Time 2,b\n{A},1,{B},2\n", "column 3, 'Time 2', has times of its own"),
        (f"node,time,t\nhall,,21\nhall,{A},22\n", "line 2: '' is not a date"),
        (f"time,t\n{A},1\noops,2.5\ntime,t\n{B},3\n", "line 3: 'oops' is not a date"),
    ],
    ids=range(7),
)
def test_what_may_be_a_node_or_a_reading_is_never_left_out(tmp_path, text, message):
    with pytest.raises(UserError, match=message):
        read(tmp_path, text)


def test_a_count_is_a_row_number_only_where_it_numbers_rows(tmp_path):
    rows = "".join(f"{1778752800 + row},{row},{row + 7},{row * 2}\n" for row in (1, 2, 3))
    assert {name for _, name in read(tmp_path, f"time,pulses,id,NO\n{rows}")} == {"pulses", "NO"}
    assert ("site", "id") in read(tmp_path, f"time,pulses,id,NO\n{rows}", keep=("id",), node="site")
    assert list(read(tmp_path, f"time,No.,t\n{A},1.0,5\n{B},2.0,5\n")) == [("site", "t")]
    numbered = "".join(f"{row},{1778752800 + row},5\n" for row in (1, 2, 3))
    assert list(read(tmp_path, f"My logger,time,t\n{numbered}")) == [("site", "t")]


def test_rows_belong_to_the_last_of_several_headers(tmp_path):
    text = f"time,a\ntime,t\n{A},4.5\n" + "time,b\n" * 450 + f"time,t\n{B},6\n"
    assert read(tmp_path, text) == {("site", "t"): READINGS}


def test_a_workbooks_sheet_of_events_is_passed_over(tmp_path):
    data = [["#", "Date-Time (PDT)", "t"], [1, "2026-05-14 03:00", 4.5], [2, "2026-05-14 03:10", 6]]
    events = [["#", "Date-Time (PDT)", "Started"], [1, "2026-05-14 03:00", "Logged"]]
    assert read(tmp_path, workbook(Events=events, Data=data)) == {("site", "t"): READINGS}


@pytest.mark.parametrize(
    ("top", "options", "hour"),
    [
        ("Time (PDT)", {}, 17),  # a logger keeps the offset that it was started with
        ("Time (PST/PDT)", {}, 18),
        ("Time（Pst/Pdt）", {}, 18),
        ("Time (Eastern Standard Time)", {}, 15),
        ("Time (-03)", {}, 13),
        ("Time (CST)", {"site_zone": ZoneInfo("Asia/Shanghai")}, 2),
        ("Time (PST)", {"timezone": "Asia/Manila"}, 2),
        ("Time", {"site_zone": ROME}, 9),
        ("Time", {"site_zone": ROME, "timezone": "UTC"}, 10),
        ("All times are UTC\nTime", {"site_zone": ROME}, 10),
        ("Time (CST)", {"site_zone": ROME}, None),
        ("Time zone: (UTC-05:00) Eastern Time\nTime", {"site_zone": ROME}, None),
        ("Export time: 2026-02-01 09:00 UTC\nTime", {}, None),
    ],
)
def test_the_zone_comes_from_the_file_or_the_site_unless_it_is_in_doubt(tmp_path, top, options, hour):
    text = f"{top};t\n2026-01-15 10:00;1\n"
    if hour is None:
        with pytest.raises(UserError, match="no time zone"):
            read(tmp_path, text, **options)
    else:
        assert read(tmp_path, text, **options) == {("site", "t"): [(ms(f"2026-01-15T{hour:02}:00Z"), 1)]}


def test_the_order_of_a_date_shows_at_midnight_or_in_the_header(tmp_path):
    def last(header, *cells):
        return read(tmp_path, f"{header},t\n" + "".join(f"{it},1\n" for it in cells), timezone="UTC")[
            "site", "t"
        ][-1][0]

    assert last("time", "05/01/26 22:00", "05/01/26 23:00", "05/02/26 00:00") == ms("2026-05-02T00:00Z")
    assert last("Time(dd/mm/yyyy)", "05/01/2026 22:00") == ms("2026-01-05T22:00Z")
    with pytest.raises(UserError, match="--date-order"):  # perhaps a check on the first of each month
        last("time", "01/01/2026 09:00", "01/01/2026 10:00", "01/02/2026 09:00")


@pytest.mark.parametrize(
    ("content", "offered"),
    [
        (
            "Alarm: 85 °C\nDate/Time,Temp\n11/10/12 12:00,70\n13/10/12 12:00,71\n".encode("cp1252"),
            "--encoding cp1252|--date-order dmy|--date-order ymd|--unit Temp=F|--unit Temp=C",
        ),
        (f"time,t\n{A},1\n".encode("utf-16"), "--encoding utf-16"),
        (f"time,t,t\n{A},1,2\n", "--header time,t 2,t 3"),
        (f"time,t\n{A},1\n{B},E1\n{B},E2\n", "--missing=E1|--missing=E2"),
        (
            f"time,node,probe,t\n{A},a,x,1\n{A},a,y,2\n",
            "--node-column node|--node-column probe|--ignore probe",
        ),
        (f"time,wind,t\n{A},N,1\n{B},,2\n{B},SW,2\n", "--ignore wind"),
        (
            f"entity_id,state,last_changed\nt,2,{A}\nsun,up,{A}\nsky,rainy,{A}\nsky,sunny,{B}\n",
            "--ignore sun|--ignore sky",
        ),
    ],
    ids=range(7),
)
def test_one_message_offers_all_the_options_that_work_and_no_others(tmp_path, content, offered):
    with pytest.raises(UserError) as refusal:
        read(tmp_path, content)
    words = [
        word
        for advice in re.findall(r"Use (--.*?)\.(?: |$)", str(refusal.value))
        for word in shlex.split(advice)
    ]
    assert ("no time zone" in str(refusal.value)) == ("--date-order" in offered)
    assert " ".join(word for word in words if word != "or").replace(" --", "|--") == offered


@pytest.mark.parametrize(("line", "message"), [(b"\n", "unpacks to over"), (b"#\n", "hold no readings")])
def test_a_file_of_empty_lines_is_refused(tmp_path, line, message):
    with pytest.raises(UserError, match=message):
        read(tmp_path, gzip.compress(f"time,t\n{A},1\n".encode()) + gzip.compress(line * 2**20) * 20)
