"""Trains the planner's risk network, on simulated loads only."""
