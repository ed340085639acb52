"""The saved servers, served as one."""
