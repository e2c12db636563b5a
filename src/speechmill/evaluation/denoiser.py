"""`Denoiser`, under the name that programs have imported since 0.1.0."""

from speechmill.inference.denoiser import Denoiser

__all__ = ["Denoiser"]
