"""The readers and writers that users' own rules have imported since 0.2.0."""

from speechmill.runtime.files import read_rows, write_lines

__all__ = ["read_rows", "write_lines"]
