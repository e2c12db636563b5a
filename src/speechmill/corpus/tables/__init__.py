"""Tables, however they were saved, and the recordings that a described table lists."""
