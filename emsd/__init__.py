"""What runs aboard: the advisor, its sources and outputs, and the `emsd` command."""
