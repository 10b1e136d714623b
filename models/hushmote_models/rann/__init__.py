"""The R-ANN's naming network, which predicts two devices' relationship and distance from their profiles."""
