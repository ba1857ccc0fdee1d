"""Converters are what rewritten code calls. Each decides, by its operands, between plain Python and the graph.

With no trace under way, as in a gradient hook that runs later, all of them are plain Python.
"""
