"""Turns the operators' YAML declarations into C++ and Python."""
