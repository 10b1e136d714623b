import bz2
import contextlib
import gzip
import io
import lzma
import random
import zipfile
from datetime import datetime, time

import openpyxl
import pytest

from hushmote.errors import UserError
from hushmote.ingest.files.options import ReadOptions
from hushmote.ingest.files.reader import read_recording
from tests.gateway.ingest.files.files import ms, read

TEXT = "time,node,t\n2024-01-15T10:00:00Z,küche,21.5\n"
EXPECTED = {("küche", "t"): [(ms("2024-01-15T10:00Z"), 21.5)]}


def zipped(*members):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for number, member in enumerate(members):
            archive.writestr(zipfile.ZipInfo(f"{number}.csv"), member, zipfile.ZIP_DEFLATED)
    return data.getvalue()


def workbook(**sheets):
    book, data = openpyxl.Workbook(), io.BytesIO()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(data)
    return data.getvalue()


PACKERS = [gzip.compress, bz2.compress, lzma.compress, zipped]


@pytest.mark.parametrize("pack", PACKERS)
def test_an_archive_is_read_whatever_its_name_and_refused_if_cut(tmp_path, pack):
    data = pack(TEXT.encode())
    assert read(tmp_path, data) == EXPECTED
    with pytest.raises(UserError, match="cut short or corrupt"):
        read(tmp_path, data[:-5])


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_is_asked_for_and_then_read(tmp_path, encoding):
    with pytest.raises(UserError, match=rf"line \d: .*--encoding {encoding}"):
        read(tmp_path, TEXT.encode(encoding))
    assert read(tmp_path, TEXT.encode(encoding), encoding=encoding) == EXPECTED


def test_a_workbook_is_read_from_its_one_sheet_of_readings(tmp_path):
    day = datetime.fromisoformat("2024-01-15")
    rows = [["Date", "Time", "node", "t"], [day, time(10), "küche", 21.5]]
    assert read(tmp_path, workbook(notes=[["by", "me"]], data=rows), timezone="UTC") == EXPECTED
    assert read(tmp_path, workbook(a=rows[:1], b=rows), timezone="UTC", sheet="b") == EXPECTED
    with pytest.raises(UserError, match=r"'a', 'b'.*--sheet"):
        read(tmp_path, workbook(a=rows, b=rows))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: "", "empty"),
        (lambda: "Dear reader\n", "no rows of readings"),
        (lambda: bytes(range(256)), "line 1: this is not utf-8 text"),
        (lambda: zipped(TEXT, TEXT), "holds 2 files"),
        (lambda: TEXT + "1" * 600_000, "line 3: the line has over"),
        (lambda: "time" + ",x" * 5000 + "\n", "line 1: there are over 4,096 columns"),
        (
            lambda: gzip.compress(TEXT.encode()) + gzip.compress(b"#" * 99_999 + b"\n") * 200,
            "unpacks to over 300 times",
        ),
        (lambda: TEXT + '"a\n",' * 200_000, "line 3: .* never closed"),
        (
            lambda: (
                f"time,node,{','.join(f'c{n}' for n in range(4000))}\n"
                + "".join(f"1705323900,n{n},1\n" for n in range(200))
            ),
            "nodes times columns",
        ),
    ],
)
def test_what_is_no_table_is_refused(tmp_path, make, message):
    with pytest.raises(UserError, match=message):
        read(tmp_path, make())


def test_a_missing_file_and_a_folder_are_refused(tmp_path):
    for path, message in ((tmp_path / "absent.csv", "No such file"), (tmp_path, "folder")):
        with pytest.raises(UserError, match=message):
            list(read_recording(path, ReadOptions()))


def test_rows_and_line_numbers_survive_quoted_lines_across_blocks(tmp_path):
    text = "time,t,notes\n" + "".join(f'{1705323900 + i},{i},"a\nb\nc"\n' for i in range(30_000))
    assert [value for _, value in read(tmp_path, text)["site", "t"]] == list(range(30_000))
    with pytest.raises(UserError, match="line 90002: 'x'"):
        read(tmp_path, text + "1705323900,x,\n")


def test_batches_come_before_the_file_has_been_read_to_its_end(tmp_path):
    path, fractions = tmp_path / "long.csv", []
    path.write_text("time,a,b,c\n" + "1705323900,1,2,3\n" * 300_000)
    reading = read_recording(path, ReadOptions(), fractions.append)
    first = next(reading)
    assert 0 < fractions[-1] < 0.5
    assert sum(len(batch.time_ms) for batch in (first, *reading)) == 300_000
    assert fractions == sorted(fractions)
    assert fractions[-1] == 1


def test_damage_gives_whole_batches_or_a_message_and_never_a_traceback(tmp_path):
    draw, outcomes = random.Random(1), []
    samples = [
        TEXT + "2024-01-15T10:01:00+01:00,hall,on\n",
        "Log\nDate;Time;T (°C);;\n13/03/2004;18.00.00;2,6;;\n31/10/2004;02.30.00;-200;;\n",
        "2004-02-28 00:59:16.02785 3 1 19.9884 37.0933 45.08 2.69964\n" * 2,
        ",result,table,_time,_value,_field,host\n,,0,1705323900,1,t,a\n" * 2,
    ]
    for _ in range(1500):
        data = draw.choice(samples).encode()
        packed = draw.random() < 0.2
        data = bytearray(draw.choice(PACKERS)(data) if packed else data)
        for _ in range(draw.randint(1, 4)):
            at = draw.randrange(len(data))
            data[at : at + draw.randint(0, 3)] = bytes([draw.choice(b',;\t "\n#09.-:/e\xff')])
        with contextlib.suppress(UserError):
            outcomes.append(read(tmp_path, bytes(data), timezone="Europe/Rome"))
    assert outcomes
    assert all(outcomes)


def test_a_workbooks_number_is_not_taken_for_thousands_beside_text_with_a_decimal_comma(tmp_path):
    rows = [["time", "t"], [1705323900, "2,5"], [1705323960, 20.125]]
    with pytest.raises(UserError, match=r"line 3: .* does not fit the file's decimal mark"):
        read(tmp_path, workbook(data=rows))
    rows[1][1] = "1,040"
    assert read(tmp_path, workbook(data=rows))["site", "t"] == [
        (1705323900_000, 1040),
        (1705323960_000, 20.125),
    ]
