"""Training the models, on logs or on simulated loads."""
