"""OpenAI's pretrained Whisper: its encoder with a head, frozen or tuned, and its language token."""
