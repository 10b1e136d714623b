import pytest

from hushmote.errors import UserError
from tests.gateway.ingest.files.files import read


def values(folder, cells, separator=";", **options):
    text = f"time{separator}v\n" + "".join(f"1705323900{separator}{cell}\n" for cell in cells)
    return [value for _, value in read(folder, text, **options)["site", "v"]]


@pytest.mark.parametrize(
    ("cells", "options", "expected"),
    [
        (["1,500", "2,5"], {}, [1.5, 2.5]),
        (["1,500", "2.5"], {}, [1500, 2.5]),
        (["1.500", "1.234,5"], {}, [1500, 1234.5]),
        (["1,500", "0,125"], {}, [1.5, 0.125]),
        (["1,500"], {"decimal": "."}, [1500]),
        (["2.668"], {"separator": ","}, [2.668]),
        (["1 234,5", "−2", "+1e3"], {}, [1234.5, -2, 1000]),
        (["", "NaN", "n/a", "-200,0", "ERR", "7"], {"missing": ("-200", "err")}, [*[None] * 5, 7]),
        (["On", "false", "1"], {}, [1, 0, 1]),
        (["21", "off"], {"missing": ("off",)}, [21, None]),
    ],
)
def test_cells_are_read_as_their_writer_meant(tmp_path, cells, options, expected):
    assert values(tmp_path, cells, **options) == expected


def test_the_last_row_of_a_long_file_settles_the_decimal_mark(tmp_path):
    assert values(tmp_path, ["1,500"] * 40_000 + ["2.5"])[0] == 1500


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["7", "1,500"], "line 3: '1,500' .*--decimal"),
        (["1.500"], "line 2: '1.500' .*--decimal"),
        (["2,5", "2.5"], "line 3: '2.5' .* decimal mark"),
        (["-inf"], "line 2: .* infinite"),
        (["1e999"], "line 2: .* infinite"),
        (["1_000"], "neither a number"),
        (["{0}"], "neither a number"),
        (["21", "off"], "line 3: .* both measurements and words"),
    ],
)
def test_a_doubtful_value_is_refused_with_its_cause(tmp_path, cells, message):
    with pytest.raises(UserError, match=message):
        values(tmp_path, cells)


def test_thousands_beside_a_column_of_decimal_commas_are_not_taken_for_decimals(tmp_path):
    with pytest.raises(UserError, match=r"line 2: '1,360' in column lux .*--decimal"):
        read(tmp_path, "time;t;lux\n1705323900;2,6;1,360\n1705323960;2,7;955\n")


def test_a_code_for_no_value_is_not_taken_for_readings(tmp_path):
    cells = ["7", "-200", "-200,0", "-200"]
    with pytest.raises(UserError, match=r"'v' reads exactly -200 3 times.* --missing=-200"):
        values(tmp_path, cells)
    with pytest.raises(UserError, match=r"'v' reads exactly -9999 once"):
        values(tmp_path, ["7", "-9999", "8"])
    assert values(tmp_path, cells, missing=("none",)) == [7, -200, -200, -200]
    assert values(tmp_path, [*cells, "-170"]) == [7, -200, -200, -200, -170]
