"""From recordings to clips: dealing them into shards, decoding, and screening what comes out."""
