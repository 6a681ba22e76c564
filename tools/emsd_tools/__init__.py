"""What runs ashore: training, export and back-tests."""
