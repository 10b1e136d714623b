"""The graph, in memory. It holds nothing that is not derived from the site's files and its store."""

from importlib.resources import files

import pyoxigraph

from hushmote.building.datasheets.rdf import DATASHEETS
from hushmote.building.namespaces import PREFIXES
from hushmote.building.relationships.triples import RELATIONSHIPS
from hushmote.building.snapshot import SiteSnapshot
from hushmote.building.sources import SOURCES

_SOURCES = (*SOURCES, DATASHEETS, RELATIONSHIPS)


class Graph:
    def __init__(self) -> None:
        self._versions: list[object] = []
        self._triples = pyoxigraph.Store()

    def as_of(self, known: SiteSnapshot) -> pyoxigraph.Store:
        versions = [source.version(known) for source in _SOURCES]
        if versions != self._versions:
            self._versions, self._triples = [], pyoxigraph.Store()
            for source in _SOURCES:
                self._triples.extend(pyoxigraph.Quad(*statement) for statement in source.statements(known))
            self._triples.update((files(__package__) / "inferences.ru").read_text(), prefixes=PREFIXES)
            self._versions = versions
        return self._triples
