"""Load forecasts: frozen networks, and the learner that adapts them aboard."""
