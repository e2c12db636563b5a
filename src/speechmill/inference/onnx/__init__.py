"""A model as one ONNX graph: torch exports one window's work, and a loop repeats it.

`session` runs such a file, and needs no torch.
"""
