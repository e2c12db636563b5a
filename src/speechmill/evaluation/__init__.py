"""Using trained models, and scoring what they give."""
