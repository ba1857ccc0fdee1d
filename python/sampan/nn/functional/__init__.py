"""Neural network operators as functions."""
