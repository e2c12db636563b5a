"""A user's own `nn.Module`, named in the config as `module:Class`."""
