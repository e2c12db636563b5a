"""Uses a trained model on new audio: identifying, timelines, denoising and ONNX."""
