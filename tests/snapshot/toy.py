"""A program to freeze: it evaluates each line that reaches its socket, with memory, a file and a helper at hand."""

import hashlib
import mmap
import os
import random
import socket
from pathlib import Path

PAGE = mmap.PAGESIZE
GROUP = Path(os.environ["GROUP_DIR"])

near = socket.create_server(("localhost", 0))
if not os.fork():  # the helper keeps a running sum
    with socket.create_connection(near.getsockname()) as far:
        total = 0
        for number in far.makefile():
            total += int(number)
            far.sendall(b"%d\n" % total)
    os._exit(0)
helper = near.accept()[0]

memory = mmap.mmap(-1, 4096 * PAGE, mmap.MAP_PRIVATE)
memory[: 2048 * PAGE] = random.Random(0).randbytes(2048 * PAGE)
diary = Path("diary").open("a+b", 0)  # noqa: SIM115
pipes = {path.name: os.open(path, os.O_RDWR) for path in (GROUP / "pipes").iterdir() if os.access(path, os.W_OK)}


def scribble(seed, runs=6):
    """Write runs of pages, long and short, over written memory and untouched."""
    draw = random.Random(seed)
    for _ in range(runs):
        start, size = draw.randrange(4000) * PAGE, draw.choice((1, 3, 9, 40)) * PAGE
        memory[start : start + size] = draw.randbytes(size)


def add(number):
    helper.sendall(b"%d\n" % number)
    return int(helper.recv(99))


def live(seed):
    scribble(seed)
    diary.write(b"%d " % seed)
    add(seed)


def state():
    return {"memory": hashlib.sha1(memory).hexdigest(), "file": Path("diary").read_bytes(), "helper": add(0)}


with socket.create_server("toy.sock", family=socket.AF_UNIX) as door:
    print("ready", flush=True)
    while True:
        with door.accept()[0] as caller, caller.makefile() as lines:
            for line in lines:
                try:
                    answer = eval(line)
                except Exception as error:
                    answer = type(error).__name__
                caller.sendall(f"{answer!r}\n".encode())
