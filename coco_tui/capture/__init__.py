"""Records what a real client and server say to each other, and explains it afterwards."""
