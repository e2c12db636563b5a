"""The output folder: what in it is speechmill's, what it was made from, and what is out of date."""
