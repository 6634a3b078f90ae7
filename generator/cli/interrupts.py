"""Ends the program promptly on Ctrl-C or a polite kill."""

import os
import signal
import socket
import sys
import threading
import time

from generator.base.atomic import remove_leftovers

_SECONDS_TO_UNWIND = 1.0
_SHOW_CURSOR = b"\x1b[?25h\n"


def stop_when_asked() -> None:
    """The program unwinds, so that scratch files are removed.

    But a compressor can keep Python waiting for a minute. So a thread that hears of the signal
    at once gives it a moment, and then removes those files itself.
    """
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    listener, bell = socket.socketpair()
    bell.setblocking(False)
    signal.set_wakeup_fd(bell.detach())
    threading.Thread(target=_end_after_signal, args=(listener,), daemon=True).start()


def _end_after_signal(listener: socket.socket) -> None:
    [number] = listener.recv(1)
    sys.addaudithook(_refuse_new_programs)
    time.sleep(_SECONDS_TO_UNWIND)
    remove_leftovers()
    if os.isatty(2):
        os.write(2, _SHOW_CURSOR)
    os._exit(128 + number)


def _refuse_new_programs(event: str, _arguments: object) -> None:
    """Other threads go on working, and a program that one started now would outlive this one."""
    if event == "subprocess.Popen":
        raise KeyboardInterrupt
