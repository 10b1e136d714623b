"""Word statistics for reading datasheets."""
