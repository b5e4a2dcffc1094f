"""terminal.py COLUMNS COMMAND...: run a command on a terminal, and print what it wrote there."""

import contextlib
import fcntl
import os
import struct
import subprocess
import sys
import termios

ours, theirs = os.openpty()
fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("HHHH", 24, int(sys.argv[1]), 0, 0))
command = subprocess.Popen(sys.argv[2:], stdout=theirs, stderr=theirs)
os.close(theirs)
written = b""
# Linux reports the end of a terminal's output as an error.
with contextlib.suppress(OSError):
    while chunk := os.read(ours, 65536):
        written += chunk
sys.stdout.buffer.write(written.replace(b"\r\n", b"\n"))
sys.exit(command.wait())
