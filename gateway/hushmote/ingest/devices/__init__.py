"""Other makers' sensors: those in range, and those that the owner has adopted."""
