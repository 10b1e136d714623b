import pytest

from hushmote.ingest.files.measures import Form, read_measures
from hushmote.ingest.files.problems import FileProblem

LINK = Form("a link", 2, 2, 3, r"sender \w+ \w+")
CLEAN = "1 2 0.5\n2 1 1\n"


def read(folder, text):
    (folder / "links").write_text(text, "utf-8")
    return [(*named, *numbers) for _, named, numbers in read_measures(folder / "links", LINK)]


@pytest.mark.parametrize(
    "text",
    [
        *(CLEAN.replace(" ", separator) for separator in (" ", ",", ";", "\t", "   ", " , ")),
        *(CLEAN.replace(" ", separator).replace(".", ",") for separator in (" ", ";", "\t")),
        "```\n1 2 5.0E-01\n2 1 0.1E+01\nTotal 1.5\n```\n",
        '\ufeffLinks of the lab\n\nSender,Receiver,Chance,\n"1","2","0,5",\r\n# checked\n2,1,1.0,\n,,,\n',
    ],
)
def test_a_list_as_people_save_it_reads_like_a_clean_one(tmp_path, text):
    assert read(tmp_path, text) == [("1", "2", 0.5), ("2", "1", 1)]


@pytest.mark.parametrize("text", ["receiver,sender,chance\n1,2,1\n", "1,2,1\n2,1,0,5\n", "1 2 1\n2 1 nan\n"])
def test_a_row_in_doubt_is_refused(tmp_path, text):
    with pytest.raises(FileProblem, match="is not a link"):
        read(tmp_path, text)
