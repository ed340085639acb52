"""Secrets: finding, storing and masking them, and OAuth."""
