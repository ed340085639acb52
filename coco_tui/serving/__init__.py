"""The server side of the protocol, in both eras and on both transports, for the gateway and the mock."""
