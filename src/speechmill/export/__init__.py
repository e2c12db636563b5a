"""Clips as other trainers read them. Each format is a module with `write_shard(folder, shard)`."""
