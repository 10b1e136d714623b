"""Explains a syntax error: quotes its line, points at the place, and guesses at the cause."""

import difflib
import re
from collections.abc import Collection

# Strings, IRIs, comments, variables, language tags and prefixed names, which may all hold a keyword.
NOT_KEYWORDS = re.compile(
    r"""('{3}|"{3}|'|")(?:\\.|(?!\1)[^\\])*+\1|<[^<>\s]*+>|#[^\r\n]*|[?$@]\w+"""
    r"|(?<![\w.-])[\w.-]*+:(?:\\.|[\w.%:-])*+",
    re.DOTALL,
)
_KEYWORDS = [
    "SELECT",
    "CONSTRUCT",
    "DESCRIBE",
    "ASK",
    "WHERE",
    "PREFIX",
    "BASE",
    "DISTINCT",
    "REDUCED",
    "OPTIONAL",
    "FILTER",
    "BIND",
    "VALUES",
    "UNION",
    "MINUS",
    "GRAPH",
    "GROUP",
    "ORDER",
    "BY",
    "HAVING",
    "LIMIT",
    "OFFSET",
    "ASC",
    "DESC",
    "AS",
    "IN",
    "NOT",
    "EXISTS",
    "BOUND",
    "COUNT",
    "SUM",
    "MIN",
    "MAX",
    "AVG",
    "SAMPLE",
]
_LONGEST_KEYWORD = 16
_QUOTED = 100  # characters of a long line


def explained(message: str, query: str, prefixes: Collection[str]) -> str:
    """The engine names the furthest place that any of its guesses reached, and what that guess wanted."""
    if not (found := re.match(r"error at (\d+):(\d+): expected (?:one of )?(.*)", message, re.DOTALL)):
        return message[:300]
    lines, expected = query.split("\n"), found[3]
    at = sum(len(line) + 1 for line in lines[: int(found[1]) - 1]) + int(found[2]) - 1
    # To try a keyword, it reads as many characters as that has, whatever they are.
    tried = [word for word in expected.split(", ") if re.fullmatch(r"[A-Z][A-Z_\d]+", word)]
    place = max(at - max(map(len, tried), default=0), 0)
    place, cause = (
        _unknown_prefix(query, at, prefixes)
        or _misspelt_keyword(query, at)
        or (place, _cause(query, place, expected))
    )
    start = query.rfind("\n", 0, place) + 1
    line, column = query[start:].partition("\n")[0].rstrip("\r").replace("\t", " "), place - start
    first = max(column - _QUOTED // 2, 0) if len(line) > _QUOTED else 0
    number = query.count("\n", 0, place) + 1
    quoted, pointer = line[first : first + _QUOTED], " " * (column - first) + "^"
    return f"line {number}, column {column + 1}: {cause}\n  {quoted}\n  {pointer}"


def _unknown_prefix(query: str, before: int, prefixes: Collection[str]) -> tuple[int, str] | None:
    known = {"_", *prefixes, *re.findall(r"(?i)PREFIX\s+([\w.-]*):", query)}
    for token in NOT_KEYWORDS.finditer(query):
        if token.start() < before and (name := re.match(r"([\w.-]*):", token[0])) and name[1] not in known:
            return (
                token.start(),
                f'the prefix "{name[1][:40]}" is undeclared. Add a PREFIX line, or correct it',
            )
    return None


def _misspelt_keyword(query: str, at: int) -> tuple[int, str] | None:
    """A function is left alone, since there are many, and its name is followed by a bracket."""
    bare = NOT_KEYWORDS.sub(lambda token: " " * len(token[0]), query)
    for word in re.finditer(r"\b[A-Za-z]{3,}\b(?!\s*\()", bare):
        if word.start() <= at <= word.end() + _LONGEST_KEYWORD and word[0].upper() not in _KEYWORDS:
            for keyword in difflib.get_close_matches(word[0].upper(), _KEYWORDS, 1, 0.75):
                return word.start(), f'"{word[0]}" is not a keyword. Did you mean {keyword}?'
    return None


def _cause(query: str, place: int, expected: str) -> str:
    if unbound := re.search(r"The SELECT contains[^,]*|SELECT \* is[^,]*", expected):
        return f"{unbound[0]}. With GROUP BY or an aggregate, group each variable that you select"
    bare = NOT_KEYWORDS.sub(lambda token: "t" * len(token[0]), query)
    if re.search("[\"']", bare):
        return "a string has no closing quote"
    if not query[place:].strip():
        return (
            'the query ends too soon. A "}" may be missing'
            if bare.count("{") > bare.count("}")
            else "the query is not complete"
        )
    if (
        re.search(r"\w\s+$", bare[:place])
        and re.match(r"[\w\[]", bare[place:])
        and bare.count("{", 0, place) > bare.count("}", 0, place)
    ):
        return 'this cannot follow what is before it. A "." may be missing after the last pattern'
    return "this cannot follow what is before it"
