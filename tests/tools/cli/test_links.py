import csv
import io
import json
from itertools import combinations

import pytest

from hushmote.errors import UserError
from hushmote.ingest.files.edges import node_of, read_pairs
from hushmote.ingest.files.options import ReadOptions
from hushmote_models.links import predictor


def pairs_in(tmp_path, text, *columns):
    (path := tmp_path / "edges.csv").write_text(text, newline="")
    return read_pairs(path, ReadOptions(), columns, are_edges=True)


@pytest.mark.parametrize(
    "text",
    [
        "a,b\n1,2\n2,3\n3,10\n",
        "1,2\n2,3\n3,10",
        "\ufeffB;A;note\r\n2;1;x, y\r\n\r\n3;2;\r\n10;3;\r\n;;\r\n",
        "# Directed graph: votes\n# Nodes: 4 Edges: 3\n# FromNodeId\tToNodeId\n1\t2\n2\t3\n3\t10\n",
        "% sym unweighted\n% 3 4 4\n1  2 1\n2  3 1\n3 10 1\n",
        "1 2 {'weight': 3, 'kind': 1}\n2 3 {}\n3 10 {}\n",
        "Exported links, May\n\nSource,Target,Type,Weight\n1,2,x,1\n2,3,x,0.5\n1,10,x,0\n3,10,x,2\n",
        ",from,to\n0,1,2\n1,2,3\n2,3,10\n",
        "1;2;0,5\n2;3;1,5\n3;10;2,5\n",
        "```\na,b\n-,-\n1,2\n2,3\n3,10\n```\n",
        "voter,candidate\n1,2\n2,3\n3,10\n",
        'a , b\n"1", "2"\n2 ,3\na,b\n3,10,\n',
        "a,b\n1 2,\n2 3,\n3 10,\n",
    ],
)
def test_a_list_is_read_however_it_was_saved(tmp_path, text):
    assert pairs_in(tmp_path, text) == [("1", "2"), ("2", "3"), ("3", "10")]


def test_names_may_hold_spaces_commas_and_hashes(tmp_path):
    text = 'Device A,Device B\nliving room,"hall, north"\n#3,living room\n'
    assert pairs_in(tmp_path, text) == [("living room", "hall, north"), ("#3", "living room")]


def test_nodes_called_a_and_b_are_no_header(tmp_path):
    assert pairs_in(tmp_path, "c,a\na,b\nb,d\n") == [("c", "a"), ("a", "b"), ("b", "d")]
    assert pairs_in(tmp_path, "a,b\na,b\nb,d\n") == [("a", "b"), ("b", "d")]


def test_a_first_row_whose_names_do_not_recur_is_what_the_columns_say(tmp_path):
    text, pairs = "desk,lamp\nana,ben\nben,cy\n", [("ana", "ben"), ("ben", "cy")]
    assert pairs_in(tmp_path, text, "desk", "lamp") == pairs
    assert pairs_in(tmp_path, text, "1", "2") == [("desk", "lamp"), *pairs]
    assert pairs_in(tmp_path, "n8,n9\nn1,n2\nn2,n10\n")[0] == ("n8", "n9")
    (asked := tmp_path / "pairs.csv").write_text("a,b\nana,cy\n")
    assert read_pairs(asked, ReadOptions(), ("desk", "lamp")) == [("ana", "cy")]


def test_spellings_of_one_node_agree():
    assert {node_of(name) for name in ("1203", "1,203", "1203.0", "1\u00a0203", "１２０３")} == {"1203"}
    assert node_of("cafe\u0301  door") == "café door"
    assert [node_of(name) for name in ("007", "1.5", "10.0.0.1")] == ["007", "1.5", "10.0.0.1"]


def test_columns_can_be_chosen(tmp_path):
    assert pairs_in(tmp_path, "kind,who,whom\nx,p,q\n", "Who", "whom") == [("p", "q")]
    assert pairs_in(tmp_path, "x,p,q\n", "3", "2") == [("q", "p")]


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("", "no pairs were found"),
        ("a,b\n1,2\n3\n", "line 3: '3' is not a pair"),
        ("a,b\n1,2\n2,3\nhall, north,3\n", "line 4.*has 3 cells"),
        ('a,b\n1,2\n"2,3\n3,4\n', "line 3"),
        ("kind,who,whom\nx,p,q\n", "--columns"),
        ("person,friend\nana,ben\nben,cy\n", "line 1.*may be a header.*--columns"),
        ("0,5,6\n1,6,7\n2,5,7\n3,5,8\n", "may number the rows"),
    ],
)
def test_a_doubtful_list_is_refused_with_its_cause(tmp_path, text, complaint):
    with pytest.raises(UserError, match=complaint):
        pairs_in(tmp_path, text)


def save(path, pairs):
    path.write_text("a,b\n" + "".join(f"{a},{b}\n" for a, b in pairs))
    return path


# Eight groups of six, each fully linked, but for two of the first.
GROUPS = [pair for first in range(0, 48, 6) for pair in combinations(range(first, first + 6), 2)][1:]


def test_each_pair_is_scored_in_order_whatever_the_order_of_the_edges(hushmote, tmp_path):
    asked = [("1", "0"), ("0", "47"), ("2.0", "3"), ("5", "5"), ("new", "=other"), ("0", "1")]
    pairs = save(tmp_path / "pairs.csv", asked)
    printed = hushmote("links", save(tmp_path / "a.csv", GROUPS), "--score", pairs)
    rows = list(csv.DictReader(io.StringIO(printed)))
    assert [(row["a"], row["b"].lstrip("'")) for row in rows] == asked
    missing, apart, known, itself, _, turned = (float(row["probability"]) for row in rows)
    assert apart < 0.1 < 0.9 < missing == turned
    assert (known, itself, rows[4]["b"]) == (1, 0, "'=other")
    jumbled = [(b, a) for a, b in reversed(GROUPS)] + GROUPS[:9]
    assert hushmote("links", save(tmp_path / "b.csv", jumbled), "--score", pairs) == printed


def test_direction_counts_only_when_asked_for(hushmote, tmp_path):
    files = save(tmp_path / "a.csv", GROUPS), "--score", save(tmp_path / "pairs.csv", [(3, 2)])
    assert hushmote("links", *files).endswith("3,2,1\n")
    assert float(hushmote("links", *files, "--directed").rpartition(",")[2]) < 0.9


def test_a_list_alone_gets_suggestions_with_reasons(hushmote, tmp_path):
    (found,) = json.loads(hushmote("links", save(tmp_path / "a.csv", GROUPS), "--json"))
    assert (found["a"], found["b"], found["reason"]) == ("0", "1", "both are related to 2, 3, 4 and 1 more")


def test_a_graph_past_a_limit_is_refused(hushmote, tmp_path, monkeypatch):
    monkeypatch.setattr(predictor, "MAX_EDGES", 100)
    assert "limit of 100 links" in hushmote("links", save(tmp_path / "a.csv", GROUPS), fails=True)


def test_a_sites_suggestion_grants_nothing_until_the_owner_accepts_it(hushmote, tmp_path):
    row = {"ours": (0, "site"), "hall": (10, "site"), "theirs": (20, "neighbour"), "shed": (30, "neighbour")}
    tables = (
        f'[profiles.devices.{name}]\nposition = [{x}, 0]\nowner = "{owner}"\n'
        for name, (x, owner) in row.items()
    )
    (tmp_path / "site.toml").write_text("".join(tables))

    def suggested():
        return {(it["a"], it["b"]): it for it in json.loads(hushmote("links", "--site", tmp_path, "--json"))}

    found = suggested()
    assert found.keys() == {("ours", "theirs"), ("hall", "shed"), ("ours", "shed")}
    assert found["ours", "theirs"]["reason"] == "both are related to hall"
    assert found["ours", "shed"]["reason"] == "three steps join them: ours – hall – theirs – shed"
    assert all(each["opens_access"] for each in found.values())
    assert suggested() == found
    hushmote("links", "--site", tmp_path, "--reject", "shed", "hall")
    hushmote("links", "--site", tmp_path, "--accept", "ours", "theirs")
    assert suggested().keys() == {("ours", "shed")}
    hushmote("links", "--site", tmp_path, "--forget", "ours", "theirs")
    assert ("ours", "theirs") in suggested()
    assert "Did you mean `shed`" in hushmote(
        "links", "--site", tmp_path, "--block", "ours", "shad", fails=True
    )


def test_an_empty_site_has_nothing_to_suggest(hushmote, tmp_path):
    assert "nothing to suggest" in hushmote("links", "--site", tmp_path / "new")
