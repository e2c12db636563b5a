"""Whether this machine trains each network rightly, and how fast."""
