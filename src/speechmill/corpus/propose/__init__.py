"""The only place that guesses. It proposes what the config leaves open about a corpus.

A proposal never overrides a setting. Where a wrong one could leak or mislabel, it raises a
`Question` instead.
"""
