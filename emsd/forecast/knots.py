"""A few steps of the horizon that stand for all of it."""

import numpy as np

from emsd.window import HORIZON

KNOTS = np.array([1, 2, 4, 8, 16, HORIZON])
# values_at_knots @ BETWEEN_KNOTS gives a value for every step.
BETWEEN_KNOTS = np.array([np.interp(np.arange(1, HORIZON + 1), KNOTS, row) for row in np.eye(len(KNOTS))])
