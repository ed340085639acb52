"""What a server declares, without I/O: snapshots, their differences and lint."""
