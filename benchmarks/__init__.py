"""Timings beside rivals, and checks too slow for the tests. See docs/performance.md."""
