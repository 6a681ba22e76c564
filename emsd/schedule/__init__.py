"""From a forecast to a hint: expected cost, the planner, the guards, and the conventional rule."""
