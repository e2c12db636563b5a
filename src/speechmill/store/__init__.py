"""What is kept for each shard: LMDBs and their records, and folders of WAVs or PNGs."""
