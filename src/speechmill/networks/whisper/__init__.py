"""OpenAI's pretrained Whisper encoder, frozen, with a linear head."""
