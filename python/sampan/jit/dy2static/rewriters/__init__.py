"""Rewriters turn syntax into calls of converters, one construct to a file. They know nothing of values."""
