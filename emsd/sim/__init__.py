"""A simulated ship: its loads, its switchboard, and a Modbus server with faults."""
