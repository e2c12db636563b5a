"""What a corpus holds: reading its lists, screening its clips and splitting them."""
