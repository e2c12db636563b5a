"""A trained model as one ONNX graph: torch exports one window's work, and a loop repeats it."""
