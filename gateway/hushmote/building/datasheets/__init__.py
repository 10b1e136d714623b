"""Device descriptions: read from datasheets, attached to nodes, searched and exported."""
