"""The next day or two, hour by hour: the load, the gensets that it needs, and when one can be spared."""
