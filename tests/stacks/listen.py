"""Runs a command with DEBUGINFOD_URLS aimed at a listener of ours, and counts its visitors."""

import os
import socket
import subprocess
import sys
import threading

server = socket.create_server(("127.0.0.1", 0))
visitors = []


def turn_away():
    while True:
        connection, address = server.accept()
        visitors.append(address)
        connection.close()


threading.Thread(target=turn_away, daemon=True).start()
environment = {
    **os.environ,
    "DEBUGINFOD_URLS": f"http://127.0.0.1:{server.getsockname()[1]}",
    "DEBUGINFOD_CACHE_PATH": os.path.abspath("debuginfod"),
    "no_proxy": "127.0.0.1",
}
status = subprocess.run(sys.argv[1:], env=environment, timeout=60, check=False).returncode
print(len(visitors), "connections")
sys.exit(status)
