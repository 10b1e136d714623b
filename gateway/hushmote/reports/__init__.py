"""The report for an inspector: what was read, against which limits, and who did what."""
