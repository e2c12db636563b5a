"""The grayscale picture of a clip, and its PNG."""
