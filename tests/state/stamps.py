"""Ledgers and journals know a file by its device, inode and change time, which no copy can keep.

This gives them those of the unpacked files. A stamp that was out of date stays so.
"""

import hashlib
import os
import re

STAMPED = re.compile(r"state/transactions/(journal|undo/[^/]+/record|pending/[^/]+/(ledger|bases-\w+))")
JOURNAL = b"blastwall-journal 1\n"
NUMBER = rb"[\x80-\xff]*[\x00-\x7f]"


def identity_of(path):
    status = path.lstat()
    return status.st_dev, status.st_ino, status.st_ctime_ns


def encoded(*numbers):
    """As base-128 varints."""
    result = bytearray()
    for number in numbers:
        while number >= 0x80:
            result.append(number & 0x7F | 0x80)
            number >>= 7
        result.append(number)
    return bytes(result)


def frames_of(journal):
    rest = journal.removeprefix(JOURNAL)
    while size := re.match(NUMBER, rest):
        end = size.end() + sum((byte & 0x7F) << 7 * place for place, byte in enumerate(size[0]))
        yield rest[size.end() : end]
        rest = rest[end + 65 :]  # The SHA-256 follows, as a text.


def with_moves(content, moves):
    files = {encoded(*old[:2]): (encoded(old[2]), new) for old, new in moves.items()}

    def moved(stamp):
        changed, new = files[stamp[1]]
        return encoded(*new[:2]) + stamp[2] + (encoded(new[2]) if stamp[3] == changed else stamp[3])

    # Between the inode and the change time are the size, the device's number and two times.
    return re.sub(b"(%b)((?:%b){4})(%b)" % (b"|".join(map(re.escape, files)), NUMBER, NUMBER), moved, content)


def restamp(path, moves):
    """`moves` has each file's identity now, by the one that it had."""
    content, status = path.read_bytes(), path.stat()
    if content.startswith(JOURNAL):
        frames = [with_moves(frame, moves) for frame in frames_of(content)]
        content = JOURNAL + b"".join(
            encoded(len(frame)) + frame + encoded(64) + hashlib.sha256(frame).hexdigest().encode() for frame in frames
        )
    else:
        content = with_moves(content, moves)
    path.write_bytes(content)
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
