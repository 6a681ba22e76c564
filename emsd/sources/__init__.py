"""Where snapshots come from: Modbus devices and recorded logs."""
