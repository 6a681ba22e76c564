"""The ship paper's experiment, repeated over many windows."""
