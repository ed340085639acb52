"""What crossed the wire: frames, the log file, its index and its filter."""
