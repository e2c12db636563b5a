"""Deciding, before any job starts, what each job is to do."""
