"""Sound as mono 16-bit samples: decoding, cutting, measuring and mixing."""
