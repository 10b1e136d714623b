import pyoxigraph
import pytest

from hushmote.building.sparql.syntax_errors import explained


@pytest.mark.parametrize(
    ("marked", "words"),
    [
        ("^SELEC ?a WHERE { ?a ?b ?c }", "Did you mean SELECT?"),
        ("SELECT ?a ^WHER { ?a ?b ?c } LIMIT 10", "Did you mean WHERE?"),
        ("SELECT ?a { ?a ?b ?c } ^ORDR BY ?a", "Did you mean ORDER?"),
        ("SELECT ?a {\r\n\t?a ?b ?c\r\n\t^?a ?d ?e .\r\n}", '"." may be missing'),
        ('SELECT ?a { ?a ?b "üüü" ^?c ?d ?e . ?a ?b ?c }', '"." may be missing'),
        ("SELECT ?a { ?a ^x:b ?c }", 'prefix "x" is undeclared'),
        ("SELECT ?a { ?a ?b ?c FILTER(?c > ^) } LIMIT 100000", "cannot follow"),
        ("SELECT ?a WHERE { ?a ?b ?c ^", '"}" may be missing'),
        ('SELECT ?a { ?a ?b "c }^', "no closing quote"),
        ("SELECT ?a (COUNT(?b) AS ?n) { ?a ?b ?c }^", "group each variable"),
        ("SELECT ?a { " + "?a ?b ?c . " * 50 + "?a ?b ?c ^?d ?e ?f }", '"." may be missing'),
        ("^", "not complete"),
    ],
)
def test_a_mistake_is_named_and_pointed_at(marked, words):
    query = marked.replace("^", "")
    with pytest.raises(SyntaxError) as error:
        pyoxigraph.Store().query(query)
    cause, line, pointer = explained(str(error.value), query, ()).split("\n")
    assert words in cause
    assert line[pointer.index("^") :] == marked.partition("^")[2].partition("\r")[0]
