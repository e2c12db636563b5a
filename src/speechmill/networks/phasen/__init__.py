"""PHASEN speech enhancement (Yin et al., 2020)."""
