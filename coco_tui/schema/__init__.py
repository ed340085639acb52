"""JSON Schema without I/O: references, validation and the form model."""
