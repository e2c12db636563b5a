"""Which clips must stay together, which side each goes to, and how far the result leaks."""
