"""Scores models, compares them, and reviews a corpus's labels."""
