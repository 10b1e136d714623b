"""Every reader, on seeded mutations of good files. Only a result or a clear error may come out."""

import io
import os
import random
import zipfile
from collections import Counter

import openpyxl
import pytest

from hushmote.errors import UserError
from hushmote.ingest.files.edges import read_pairs
from hushmote.ingest.files.folder import Recordings
from hushmote.ingest.files.measures import Form, read_measures
from hushmote.ingest.files.options import ReadOptions
from hushmote.ingest.files.problems import blamed_on
from hushmote.ingest.files.rooms import is_list_of_rooms, read_rooms
from hushmote.ingest.files.rows import read_rows
from hushmote.ingest.files.spool import Spool
from tests.gateway.ingest.files.exports import EXPORTS

ROUNDS = int(os.environ.get("HUSHMOTE_FUZZ_ROUNDS", "400"))
A, B = "2024-10-27T00:30:00Z", "2024-10-27 02:30"
RECORDINGS = [
    f"time,node,temp (°F),label\n{A},hall,70.5,1\n{B},hall,,0\n{B},shed,-3,1\n",
    'Log\nDate;Time;T;;\n;;°C\n13/03/2004;6.00.00 PM;"1.002,6";;\n31 Oct 2004;02:30 CET;-200;;\n',
    "2004-02-28 00:59:16.02785 3 1 19.9884 37.0933 45.08 2.69964\n" * 2,
    "#group,false\n,result,table,_time,_value,_field,host\n,,0,1705323900,1,t,a\n" * 2,
    f"time,node,channel,value,unit\n{A},a,door,on,\n{B},a,t,1e3,K\n",
    f"entity_id,type,unit,{A},{B}\nsensor.a,grid,kWh,1.5,\n,total,kWh,2,3\n",
    "1705323900.5\t1\n45362.91\t2\n",
]
OPTIONS = [
    *({}, {}, {}, {"decimal": ","}, {"date_order": "mdy"}, {"missing": ("-200", "1e999")}),
    *({"time_format": each} for each in ("s", "ns", "excel", "%Y-%m-%d %H:%M")),
    *({"keep": ("t",)}, {"header": ("time", "t")}, {"node_columns": ("node",)}, {"encoding": "utf-16"}),
]
PIECES = [
    *',;\t|"\n\r #09.-:/e()[]\0\x1c\x7f\x85\ufeff²٣İß',
    "",
    "9" * 25,
    "1" * 5000,
    "time",
    "room",
    "1e999",
]


def mutated(draw, text):
    for _ in range(draw.randint(1, 3)):
        at, other = draw.randrange(len(text) + 1), draw.randrange(len(text) + 1)
        piece = draw.choice(PIECES) if draw.random() < 0.8 else text[other : other + draw.randint(1, 40)]
        text = text[:at] + piece + text[at + draw.choice([0, 0, 1, 1, 3, 30]) :]
    return text


def workbook(draw):
    book, whole, damaged = openpyxl.Workbook(), io.BytesIO(), io.BytesIO()
    for row in (["time", "t"], [A, 21.5]):
        book.active.append(row)
    book.save(whole)
    with zipfile.ZipFile(whole) as source, zipfile.ZipFile(damaged, "w") as target:
        chosen = draw.choice([name for name in source.namelist() if name.startswith("xl/")])
        for name in source.namelist():
            text = source.read(name).decode()
            target.writestr(name, mutated(draw, text) if name == chosen else text)
    return damaged.getvalue()


def imported(path, options):
    is_list_of_rooms(path, options)
    with Spool() as spool:
        for batches in Recordings([path], options, None).files(lambda fraction: None):
            spool.add_file(batches)
        assert sum(len(points.values) for points in spool.points()) <= spool.count


def measures(path, _):
    with blamed_on(path):
        read_measures(path, Form("a place", 1, 3, 4, "name x y"))


@pytest.mark.parametrize(
    ("read", "samples"),
    [
        (imported, RECORDINGS),
        (imported, [export.text for export in EXPORTS.values()]),
        (imported, None),
        (lambda path, options: read_rows(path, options, "label", required=False), RECORDINGS),
        (
            lambda path, options: read_pairs(path, options, are_edges=True),
            ["a,b,weight\nx,y,1\ny,z,0\n", "% g\n1 2\n2 3 {}\n"],
        ),
        (lambda path, options: read_pairs(path, options, ("2", "3")), ["0;x;y\n1;y;z\n"]),
        (
            read_rooms,
            ['room,floor,next to,devices,type\nhall,0,"lift, den",a,x\nlift,0,,,\nlift,1,,,\nden,0,,,\n'],
        ),
        (measures, ["name,x,y\na,1.5,2,0\n", "a 1,5 2\nb -1 2e-1\n"]),
    ],
    ids=["import", "exports", "workbook", "rows", "edges", "columns", "rooms", "measures"],
)
def test_a_damaged_file_is_read_or_refused_in_one_short_line(tmp_path, read, samples):
    draw, outcomes, path = random.Random(7), Counter(), tmp_path / "hall_2024.csv"
    for _ in range(ROUNDS if samples else ROUNDS // 10):
        data = mutated(draw, draw.choice(samples)).encode() if samples else workbook(draw)
        path.write_bytes(data)
        try:
            read(path, ReadOptions(timezone="Europe/Rome", **draw.choice(OPTIONS)))
            outcomes["read"] += 1
        except UserError as error:
            outcomes["refused" if str(error).isprintable() and len(str(error)) < 2500 else data] += 1
    assert set(outcomes) == {"read", "refused"}
