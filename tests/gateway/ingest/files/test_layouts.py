import argparse

import pytest

from hushmote.errors import UserError
from hushmote.ingest.files.options import ReadOptions
from hushmote_tools.cli.recording_options import add_recording_options, recording_options
from tests.gateway.ingest.files.files import batches, ms, read

A, B = "2024-01-15T10:00:00Z", "2024-01-15T10:01:00Z"
T0, T1 = ms(A), ms(B)
CLEAN = f"time,node,temperature\n{A},hall,21.5\n{B},hall,-3\n"
HALL = {("hall", "temperature"): [(T0, 21.5), (T1, -3)]}


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.rstrip(),
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", ",,\n"),
        CLEAN.replace("\n", "\n\n,,\n"),
        *(CLEAN.replace(",", separator) for separator in (";", "\t", "|", " ", "   ", " , ")),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace("21.5", '"21,5"'),
        CLEAN.replace("time,node,temperature", "TIME,Node,Temperature"),
        "Report, by time\nExported,2024-02-01 09:00\n\n" + CLEAN + "# checked\nEnd of report\n",
        "sep=;\n" + CLEAN.replace(",", ";"),
        f"time,node,temperature\n{A},hall,21.5\n\ufefftemperature,time,node\n-3,{B},hall\n",
        f",Zeit,node,temperature\n0,{A},hall,21.5\n1,{B},hall,-3\n",
        f'"date","node","temperature"\n"1","{A}","hall",21.5\n"2","{B}","hall",-3\n',
        f'time,room,temperature,notes\n{A},hall,21.5,"one,\ntwo"\n{B},hall,-3\n',
        f"node,channel,value,time\nhall,temperature,21.5,{A}\nhall,temperature,-3,{B}\n",
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(tmp_path, text):
    assert read(tmp_path, text) == HALL


def test_our_own_export_keeps_gaps_units_and_escaped_names(tmp_path):
    text = (
        "time,node,channel,value,quality,bound,time_error_s,unit\n"
        f"{A},'=hall,'-x,-1.5,good,0.1,0,°C\n{B},'=hall,'-x,,gap,,,\n"
    )
    assert read(tmp_path, text) == {("=hall", "-x"): [(T0, -1.5), (T1, None)]}
    assert batches(tmp_path, text)[0].units == {"-x": "°C"}


def test_intel_lab_rows_are_utc_and_keep_empty_cells_in_place(tmp_path):
    text = (
        "2024-01-15 10:00:00.0004 3 7 19.5 37  2.7\n2024-01-15 10:00:30 4     \n2024-01-15 10:01:00 5 7 20\n"
    )
    expected = {
        ("7", "temperature"): [(T0, 19.5), (T1, 20)],
        ("7", "humidity"): [(T0, 37), (T1, None)],
        ("7", "light"): [(T0, None), (T1, None)],
        ("7", "voltage"): [(T0, 2.7), (T1, None)],
    }
    header = "date,time,epoch,moteid,temperature,humidity,light,voltage\n"
    assert read(tmp_path, text) == read(tmp_path, header + text.replace(" ", ",")) == expected
    assert batches(tmp_path, text, timezone="UTC-8")[0].time_ms[0] == T0 + 8 * 3_600_000


def test_home_assistant_entities_are_nodes_and_only_words_are_binary(tmp_path):
    text = (
        f"entity_id,state,last_changed\nsensor.t,1,{A}\nsensor.t,unavailable,{B}\n"
        f"switch.s,on,{A}\nswitch.s,OFF,{B}\nsun.sun,below_horizon,{A}\n"
    )
    assert read(tmp_path, text, ignore=("sun.sun",)) == {
        ("sensor.t", "state"): [(T0, 1), (T1, None)],
        ("switch.s", "state"): [(T0, 1), (T1, 0)],
    }
    assert [batch.binary for batch in batches(tmp_path, text, ignore=("sun.sun",))] == [set(), {"state"}]


def test_thingspeak_fields_are_channels(tmp_path):
    text = (
        "created_at,entry_id,field1,latitude,longitude,elevation,status\n2024-01-15 10:00:00 UTC,1,6,,,,ok\n"
    )
    assert read(tmp_path, text, name="feed.csv") == {("feed", "field1"): [(T0, 6)]}


def test_influxdb_tables_may_each_have_their_own_columns(tmp_path):
    text = (
        "#group,false,false,true,true,false,false,true,true,true\n#default,_result,,,,,,,,\n"
        f",result,table,_start,_stop,_time,_value,_field,_measurement,room\n,,0,{A},{B},{B},21.5,t,air,hall\n\n"
        "#default,_result,,,,,,,\n"
        f",result,table,_start,_stop,_time,_value,_field,_measurement\n,,1,{A},{B},{A},true,open,door\n"
    )
    assert read(tmp_path, text) == {("air.hall", "t"): [(T1, 21.5)], ("door", "open"): [(T0, 1)]}


def test_influxdb_1_series_are_known_by_name_and_tags(tmp_path):
    text = f"name,tags,time,room,t\nair,,{T0}000000,hall,21.5\n"
    assert read(tmp_path, text) == {("air.hall", "t"): [(T0, 21.5)]}
    assert read(tmp_path, text, node_columns=("room",)) == {("hall", "t"): [(T0, 21.5)]}


def test_a_file_without_a_header_is_named_by_its_file_or_by_options(tmp_path):
    text = f"{T0 // 1000}\t21.5\n{T1 // 1000}\t-3\n"
    assert list(read(tmp_path, text, name="attic.2.csv")) == [("attic.2", "value")]
    assert read(tmp_path, text, node="hall", channel="temperature") == HALL
    assert read(tmp_path, CLEAN.split("\n", 1)[1], header=("time", "node", "temperature")) == HALL


def test_units_come_from_headers_a_row_of_units_or_an_option(tmp_path):
    [batch] = batches(tmp_path, f"time,Temp (°F),CO(GT),Humidity [%],x\n{A},70,1,2,3\n", units={"x": "m"})
    assert batch.units == {"Temp": "°F", "humidity": "%", "x": "m"}
    assert batch.values == {"Temp": [70], "CO(GT)": [1], "humidity": [2], "x": [3]}
    assert batches(tmp_path, f"time,t\n,°F\n{A},70\n")[0].units == {"t": "°F"}
    assert batches(tmp_path, f"time,t (C),t (F)\n{A},0,32\n")[0].units == {"t (C)": "°C", "t (F)": "°F"}


def test_options_pick_columns_and_channels(tmp_path):
    long = f"when,where,what,much\n{A},hall,a,1\n{A},hall,b,text\n"
    roles = {"node_columns": ("where",), "channel_column": "what", "value_column": "much"}
    assert read(tmp_path, long, keep=("a",), **roles) == {("hall", "a"): [(T0, 1)]}
    wide = f"sent,taken,a,b\n{B},{A},1,text\n"
    assert read(tmp_path, wide, time_columns=("taken",), keep=("a",)) == {("site", "a"): [(T0, 1)]}


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (f"time,t,t\n{A},1,2\n", {}, "2 columns are named 't'"),
        (f"time,t\n{A},21\n{B},21,5\n", {}, "line 3: .* 3 cells where 2"),
        (f"time,t\n{T0},21,5\n", {}, "line 2: .* decimal comma"),
        (f"time,t,\n{A},21,5\n", {}, "line 2: '5' is in a column with no name"),
        (f"time,sensor,t\n{A},1,21\n", {}, "--node-column sensor"),
        (f"time,site,channel,value\n{A},x,t,1\n", {}, "--node-column site"),
        (f"time,node,t\n{A},,21\n", {}, "line 2: '21' is in a row with no node"),
        (f"time,node,t\n{A},\x1b[2J,21\n", {}, r"line 2: '\\x1b\[2J' cannot be a name"),
        (f"time,node,t\n{A},a,1\n{A},b,2\n", {"node": "x"}, "--node names one node"),
        (f"time,a,b\n{A},1,2\n", {"channel": "x"}, "--channel names one channel"),
        (f"time,channel,value,unit\n{A},t,20,°C\n{B},t,68,°F\n", {}, "line 3: '°F' is a second unit"),
        (f"sent,taken,t\n{A},{B},1\n", {}, "--time-column"),
        (f"{A},1,2\n", {}, "line 1: .*--header"),
        (f"oops,1.5\n{A},2.5\n", {}, "line 1: 'oops' is not a date"),
        (CLEAN, {"units": {"temp": "°F"}}, "names 'temp'"),
        (CLEAN, {"node_columns": ("mote",)}, "no column 'mote'.* 'node'"),
        (f'time,t\n{A},"1\n{B},2\n', {}, "line 2: .* never closed"),
        ("time,t\n", {}, "no rows"),
    ],
)
def test_a_doubtful_table_is_refused_with_its_cause(tmp_path, text, options, message):
    with pytest.raises(UserError, match=f"site.csv.*{message}"):
        read(tmp_path, text, **options)


def test_flags_become_options():
    parser = argparse.ArgumentParser()
    add_recording_options(parser)
    assert recording_options(parser.parse_args([])) == ReadOptions()
    flags = ["--missing", "-200", "--unit", "T=°F", "--decimal", "comma", "--header", "time,T"]
    assert recording_options(parser.parse_args(flags)) == ReadOptions(
        missing=("-200",), units={"T": "°F"}, decimal=",", header=("time", "T")
    )


def test_home_assistant_statistics_have_a_channel_for_each_figure(tmp_path):
    text = "statistic_id\tunit\tstart\tmin\tmean\nsensor.t\t°F\t15.01.2024 11:00\t60\t61.5\n"
    assert read(tmp_path, text, timezone="Europe/Rome") == {
        ("sensor.t", "min"): [(T0, 60)],
        ("sensor.t", "mean"): [(T0, 61.5)],
    }
    assert batches(tmp_path, text, timezone="UTC")[0].units == {"min": "°F", "mean": "°F"}
    table = f"id,created,created_ts,metadata_id,start,start_ts,mean\n9,,{T1 / 1000},4,,{T0 / 1000},2.5\n"
    assert read(tmp_path, table) == {("4", "mean"): [(T0, 2.5)]}


def test_home_assistants_energy_download_has_a_column_for_each_time(tmp_path):
    text = f"entity_id,type,unit,{A},{B}\nsensor.grid,grid_consumption,kWh,1.5,\n,total,kWh,2,3\n"
    assert read(tmp_path, text) == {
        ("sensor.grid", "grid_consumption"): [(T0, 1.5), (T1, None)],
        ("total", "total"): [(T0, 2), (T1, 3)],
    }
    with pytest.raises(UserError, match="line 3: 'x' in column value"):
        read(tmp_path, text.replace(",3\n", ",x\n"))


def test_a_column_of_numbered_nodes_is_not_taken_for_readings(tmp_path):
    text = f"time,probe,t\n{A},1,20\n{A},2,5.5\n{B},1,21\n{B},2,6\n"
    with pytest.raises(UserError, match="--node-column probe"):
        read(tmp_path, text)
    assert read(tmp_path, text, node_columns=("probe",))["2", "t"] == [(T0, 5.5), (T1, 6)]
    assert read(tmp_path, text, node="one")["one", "probe"][:2] == [(T0, 1), (T0, 2)]


@pytest.mark.parametrize(
    ("header", "file", "unit"),
    [
        *((header, "a.csv", "°F") for header in ("temp_f", "TempF", "Temp °F", "t [deg F]", "t (℉)")),
        ("value", "office_fahrenheit.csv", "°F"),
        ("temperature_c", "a.csv", "°C"),
        ("zone_f", "a.csv", None),
    ],
)
def test_degrees_may_be_stated_in_a_name(tmp_path, header, file, unit):
    [batch] = batches(tmp_path, f"time,{header}\n{A},70\n", name=file)
    assert [batch.units.get(channel) for channel in batch.values] == [unit]


def test_lettered_probes_are_not_taken_for_degrees(tmp_path):
    assert batches(tmp_path, f"time,temp_E,temp_F\n{A},20,21\n")[0].units == {}


def test_a_temperature_that_reads_like_fahrenheit_needs_its_unit(tmp_path):
    text = f"time,temperature\n{A},70\n{B},71\n{B},49\n"
    with pytest.raises(UserError, match="--unit temperature=F or --unit temperature=C"):
        read(tmp_path, text)
    assert batches(tmp_path, text, units={"temperature": "F"})[0].units == {"temperature": "°F"}
    assert batches(tmp_path, text.replace("71", "122"))[0].units == {}  # as a mote with a dying battery reads


FLUX = f"#group,false,false,false,true,false\n#default,min,,,,\n,result,table,_time,probe,t\n,,0,{A},1,20\n"


def test_influxdb_tags_may_be_numbers(tmp_path):
    expected = {("1", "t"): [(T0, 20)], ("2", "t"): [(T1, 5)]}
    assert read(tmp_path, FLUX + f",,1,{B},2,5\n") == expected
    assert read(tmp_path, f"name,time,sensor_id,t\n,{T0},1,20\n,{T1},2,5\n") == expected


def test_two_results_of_an_influxdb_query_stay_apart(tmp_path):
    text = f"{FLUX}\n{FLUX.replace('min', 'max').replace('1,20', '1,25')}"
    with pytest.raises(UserError, match=r"'max' and 'min' would be mixed.*--node-column result"):
        read(tmp_path, text)
    found = read(tmp_path, text, node_columns=("probe", "result"))
    assert found == {("1.min", "t"): [(T0, 20)], ("1.max", "t"): [(T0, 25)]}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            FLUX + "\n#datatype,string,long\n,error,reference\n,out of memory,576\n",
            "line 7: InfluxDB broke off",
        ),
        (f"name: air\ntime value\n---- -----\n{T0} 1\n", "influx -format csv"),
    ],
)
def test_an_influxdb_export_that_cannot_be_trusted_is_refused(tmp_path, text, message):
    with pytest.raises(UserError, match=message):
        read(tmp_path, text)


def test_the_half_of_the_day_and_the_offset_may_each_have_a_column(tmp_path):
    text = "date,time,half,tz,t\n2024-01-15,3:30,PM,+0530,-5\n"
    assert read(tmp_path, text, timezone="UTC") == {("site", "t"): [(T0, -5)]}


def test_a_unit_in_each_cell_must_be_the_columns(tmp_path):
    text = f"time;hall\n{A};21,5 °C\n{B};-3°C\n"
    assert read(tmp_path, text) == {("site", "hall"): [(T0, 21.5), (T1, -3)]}
    assert batches(tmp_path, text)[0].units == {"hall": "°C"}
    with pytest.raises(UserError, match=r"line 2: '21,5 °C' .* has a unit"):
        read(tmp_path, text.replace("-3°C", "27"))
    with pytest.raises(UserError, match="line 3: '27°F'"):
        read(tmp_path, text.replace("-3°C", "27°F"), units={"hall": "°C"})
