"""The default model: a deep BP network, fed by analog forecasts from the load's own past."""
