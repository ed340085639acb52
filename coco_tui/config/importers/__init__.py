"""Other clients' lists of servers, in and out."""
