"""Makes a scripted server a stdio server, by joining stdin and stdout to its loopback port."""

import os
import socket
import sys
import threading

link = socket.create_connection(("127.0.0.1", int(sys.argv[1])))
link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)


def forward_stdin():
    while data := os.read(0, 2**16):
        link.sendall(data)
    os._exit(0)


threading.Thread(target=forward_stdin, daemon=True).start()
while chunk := link.recv(2**16):
    sys.stdout.buffer.write(chunk)
    sys.stdout.buffer.flush()
os._exit(0)
