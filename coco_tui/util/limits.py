"""The size limits above which Coco refuses its input."""

MESSAGE_BYTES = 256 * 2**20
NESTING = 500
LIST_PAGES = 1000
INPUT_ROUNDS = 10
LOG_BYTES = 2**30
