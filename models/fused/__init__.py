"""The default method: a learned gap detector and venue ranker. `model.py` ties the parts together."""
