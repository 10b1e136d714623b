"""What datasheets say of devices: the ontology, the descriptions, and their use in a site."""
