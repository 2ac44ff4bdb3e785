"""Trio, Heed's own model: one attention over a user's past items and friends, which is the score."""
