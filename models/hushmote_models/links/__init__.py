"""Link prediction: which pairs of a graph's nodes are likely to be linked, though it does not say so."""

METHODS = ("full", "paper")
