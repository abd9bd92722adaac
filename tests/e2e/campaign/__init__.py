"""Faults in a real cluster under load, and a checker of what its clients saw."""
