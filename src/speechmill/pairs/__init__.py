"""The enhancement branch's pairs: matching, decoding, splitting and segments."""
