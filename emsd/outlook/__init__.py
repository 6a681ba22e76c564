"""The next day or two, hour by hour: the load, the gensets that it needs, and when one can be spared."""

# Here, so that a command can name it in its options without importing NumPy.
MOST_HOURS = 168
