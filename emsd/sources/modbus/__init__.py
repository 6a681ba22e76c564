"""Reads signals from Modbus devices. Nothing here can write to one."""
