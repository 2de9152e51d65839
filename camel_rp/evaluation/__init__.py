"""Measuring an assistant: the defaults of a measurement, and the figures that are read from its run."""
