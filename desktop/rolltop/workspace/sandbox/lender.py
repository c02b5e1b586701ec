"""Runs in the sandbox's network, and hands out sockets that belong to it: one for each address family asked for."""

import socket
import sys

if sys.platform == "linux" and __name__ == "__main__":
    line = socket.socket(fileno=0)
    while family := line.recv(1):
        try:
            with socket.socket(family[0]) as lent:
                socket.send_fds(line, [b"+"], [lent.fileno()])
        except OSError:
            line.send(b"-")
