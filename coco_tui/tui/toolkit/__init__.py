"""A fast line-based UI toolkit on Textual. It knows nothing of MCP or of the application."""
