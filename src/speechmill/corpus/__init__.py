"""What a corpus holds: its files, archives and tables, and what they say of each recording."""
