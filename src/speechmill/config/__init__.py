"""Every setting, with its default and its checks.

`settings` has the sections for corpora and audio, `models` those for networks, and `whole` puts
them together. Only `loading` imports pydantic, so that jobs start without it.
"""
