"""The fault campaign: real processes are mistreated, and what they keep is judged against the truth."""
