"""`Identifier`, under the name that programs have imported since 0.1.0."""

from speechmill.inference.identifier import Answer, Identifier, Span

__all__ = ["Answer", "Identifier", "Span"]
