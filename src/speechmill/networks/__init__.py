"""The networks, a package each, and the model file.

In a network's package, `module` has the layers and `recipe` the training. Its settings are in
`config.models`.
"""
