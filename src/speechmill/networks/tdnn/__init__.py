"""A compact time-delay network with statistics pooling, for training from scratch."""
