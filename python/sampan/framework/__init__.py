"""Dtypes, places, modes, parameters and saving."""
