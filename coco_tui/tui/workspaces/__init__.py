"""The workspaces that can fill the screen: a server, the start page, the status board and a capture."""
