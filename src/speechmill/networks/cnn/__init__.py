"""Convolutional networks over spectrogram pictures: YerevaNN's, and a compact one."""
