"""The ranker's features, for each candidate venue of a gap.

The groups, in order: user, category, distance, venue, collaborative, covisits, gap, area.
"""
