"""Prints the median and the 99th percentile, in ms, of a round trip to a run's guest agent.

usage: guest_round_trip.py KEEPERS_SOCKET
Each `ask` makes the keeper ask the agent for a report, and wait for it.
"""

import os
import socket
import struct
import sys
import time

MESSAGE = struct.Struct("<ii16x")  # src/wall/enter/message.hpp
ASK = 17

os.chdir(os.path.dirname(sys.argv[1]))  # The whole path may not fit in an address.
keeper = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
keeper.connect(os.path.basename(sys.argv[1]))
keeper.recv(MESSAGE.size)
millis = []
for _ in range(1000):
    start = time.perf_counter()
    keeper.send(MESSAGE.pack(ASK, 0))
    _, has_answered = MESSAGE.unpack(keeper.recv(MESSAGE.size))
    millis.append(1000 * (time.perf_counter() - start))
    assert has_answered, "the agent didn't answer"
millis.sort()
print(f"{millis[500]:.2f} {millis[990]:.2f}")
