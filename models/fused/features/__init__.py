"""The inputs of the two networks. Each module declares a group of features and computes it."""
