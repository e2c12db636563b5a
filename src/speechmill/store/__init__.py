"""Sharded LMDBs and the records in them."""
