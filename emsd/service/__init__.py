"""What keeps the daemon on time and answerable to its service manager: clocks, signals, the log, the watchdog."""
