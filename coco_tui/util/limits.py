"""The sizes past which Coco refuses instead of struggling."""

MESSAGE_BYTES = 256 * 2**20
NESTING = 500
LIST_PAGES = 1000
INPUT_ROUNDS = 10
LOG_BYTES = 2**30
