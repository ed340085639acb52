"""Shows a server's response, and the differences between two responses, as trees."""
