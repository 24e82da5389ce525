"""What every model shares: arrays, keys, positions, trajectories, venues and the privacy rules."""
