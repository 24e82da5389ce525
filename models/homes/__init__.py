"""The default home estimate, the exposure that follows from it, and two simple baselines."""
