"""Reads Turtle files as one set of statements, in which each room and storey has one IRI."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from pyoxigraph import BlankNode, Literal, NamedNode, RdfFormat, parse

from hushmote.building.namespaces import BOT, OWL, RDF, SKOS
from hushmote.building.naming import iri, local_name
from hushmote.errors import UserError

MAX_FILE_BYTES = 8_000_000
MAX_STATEMENTS = 200_000
_MOST_CHARACTERS = 60_000_000  # in a file's statements. Each use of a prefix repeats it
_MOST_QUOTED = 1000  # the parser overflows its stack on triples that are quoted deeply enough

Statement = tuple[NamedNode, NamedNode, NamedNode | Literal]


def read_text(path: Path) -> str:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise UserError(
            f"{path} is over the limit of {MAX_FILE_BYTES // 10**6} MB. Export it without geometry."
        )
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise UserError(f"{path} is not UTF-8 text, as Turtle must be. Save it as UTF-8.") from None


def read_statements(paths: Sequence[Path]) -> list[Statement]:
    files = []
    room = MAX_STATEMENTS
    for path in paths:
        files.append(list(islice(_statements(path), room + 1)))
        if (room := room - len(files[-1])) < 0:
            raise UserError(f"{path} takes the building past the limit of {MAX_STATEMENTS:,} statements")
    statements = [statement for file in files for statement in file]
    if not (same := _one_iri_each(files, statements)):
        return statements
    merged: list[Statement] = [(kept, OWL.sameAs, other) for other, kept in same.items()]
    for subject, verb, value in statements:
        statement = (
            same.get(subject, subject),
            verb,
            same.get(value, value) if type(value) is NamedNode else value,
        )
        if statement[0] != statement[2]:
            merged.append(statement)
    return merged


def _statements(path: Path) -> Iterator[Statement]:
    """Blank nodes get IRIs, which stay the same from one reading to the next."""
    blanks: dict[BlankNode, NamedNode] = {}

    def named(term: object) -> object:
        if type(term) is not BlankNode:
            return term
        return blanks.setdefault(term, NamedNode(iri("blank", path.stem, f"#{len(blanks)}")))

    text, room = read_text(path), _MOST_CHARACTERS
    if text.count("<<") > _MOST_QUOTED:
        raise UserError(f"{path} has over {_MOST_QUOTED:,} quoted triples. Export it as plain Turtle.")
    try:
        for quad in parse(text, RdfFormat.TURTLE, base_iri=iri("file", path.stem) + "/"):
            subject, value = named(quad.subject), named(quad.object)
            if isinstance(subject, NamedNode) and isinstance(value, NamedNode | Literal):
                verb = quad.predicate
                if (room := room - len(subject.value) - len(verb.value) - len(value.value)) < 0:
                    limit = f"{_MOST_CHARACTERS // 10**6} million characters"
                    raise UserError(f"{path} is over the limit of {limit} with its prefixes written out")
                yield subject, verb, value
    except SyntaxError as error:
        cause = error.msg.partition(": ")[2][:200].encode("unicode_escape").decode()
        raise UserError(f"{path}, line {error.lineno}: this is not valid Turtle: {cause}") from None


def _one_iri_each(files: list[list[Statement]], statements: list[Statement]) -> dict[NamedNode, NamedNode]:
    """Models of one building are tied by owl:sameAs, or by skos:related, which says less.

    So that counts only between two zones of one class, from different files, that have no other such tie.
    """
    classes = {BOT.Site, BOT.Building, BOT.Storey, BOT.Space}
    typed = {
        subject: (value, number)
        for number, file in enumerate(files)
        for subject, verb, value in file
        if verb == RDF.type and value in classes
    }
    pairs, related = [], set()
    for one, verb, other in statements:
        if verb == OWL.sameAs and type(other) is NamedNode and (one in typed or other in typed):
            pairs.append(frozenset((one, other)))
        elif verb == SKOS.related and type(other) is NamedNode and one in typed and other in typed:
            (one_class, one_file), (other_class, other_file) = typed[one], typed[other]
            if one_class == other_class and one_file != other_file:
                related.add(frozenset((one, other)))
    ties = Counter(zone for pair in related for zone in pair)
    pairs += (pair for pair in related if all(ties[zone] == 1 for zone in pair))

    groups: dict[NamedNode, set[NamedNode]] = {}
    for pair in pairs:
        *smaller, group = sorted((groups.setdefault(zone, {zone}) for zone in pair), key=len)
        for zone in [zone for each in smaller if each is not group for zone in each]:
            group.add(zone)
            groups[zone] = group
    same: dict[NamedNode, NamedNode] = {}
    for group in {id(group): group for group in groups.values()}.values():
        # A short name was chosen by a person, and a long one by a program.
        kept = min(group, key=lambda zone: (zone not in typed, len(local_name(zone.value)), zone.value))
        same |= dict.fromkeys(group - {kept}, kept)
    return same
