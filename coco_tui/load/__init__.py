"""Load tests: one tool called many times, with throughput, errors and latency."""
