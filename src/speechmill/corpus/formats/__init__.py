"""Adapters for the lists that toolkits write. Each knows one format, and guesses nothing."""
