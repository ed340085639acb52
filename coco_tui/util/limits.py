"""The size limits above which Coco refuses its input."""

MESSAGE_BYTES = 256 * 2**20
# Far above a message, since a collection or a snapshot may hold several, laid out with indentation.
TEXT_FILE_BYTES = 2**30
NESTING = 500
LIST_PAGES = 1000
INPUT_ROUNDS = 10
LOG_BYTES = 2**30
# What is held of one subscription: its events, by count and by size, and the ids that reveal a repeat.
EVENTS = 2000
EVENT_BYTES = 16 * 2**20
EVENT_IDS = 10_000
