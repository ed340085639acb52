"""The five views of a server: each is a list, and a detail for the selected entry."""
