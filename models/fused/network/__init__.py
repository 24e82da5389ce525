"""The small neural network that both the detector and the ranker are."""
