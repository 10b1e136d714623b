"""The typed settings that are read from site.toml, with a module for each of its tables."""
