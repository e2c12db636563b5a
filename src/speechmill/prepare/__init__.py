"""The preparation jobs, one module a rule. None of them imports torch."""
