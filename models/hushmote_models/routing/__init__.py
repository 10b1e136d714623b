"""The R-ANN's routing network: how far each device's reading is likely to be from the requester's own."""

LAYOUT = 1  # of the inputs and the output
