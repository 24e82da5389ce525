"""ALPM: Mazumdar, Patra, Babu and Lock, "Hidden Location Prediction using Check-in Patterns in
Location Based Social Networks". Each algorithm has a file of its own name."""
