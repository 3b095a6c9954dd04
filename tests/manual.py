"""The examples of a page, and a program that runs them in order in its working folder.

A block with `title="NAME"` is that file. Python blocks share a namespace, and shell blocks a shell.

A block marked `slow` takes minutes, and is run on shorter games. One marked `logged` needs a stock server's log, and is
run where there is one. One marked `outside` needs what only a user has, and one marked `long` is a whole study.
"""

import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
LOG, BOOT, CONFIG = "game-12-sim-logs.tar.gz", "game-12.xml", "server.properties"

# Of an option that is given twice, the last counts.
_SHORTER = """
gridfork() {
    case "$1 $2" in
        "train policy") command gridfork "$@" --timeslots 24 --set games=1 --set steps=12 --set episode=12 ;;
        "train forecaster") command gridfork "$@" --games 1 --test-games 0 --timeslots 72 --epochs 1 ;;
        "train clone") command gridfork "$@" --epochs 1 ;;
        compare*) command gridfork "$@" --games 1 --timeslots 4 ;;
        play*) command gridfork "$@" --to 384 ;;
        *) command gridfork "$@" ;;
    esac
}
tensorboard() { command tensorboard --inspect "$@" | grep scalars; }
"""


@dataclass(frozen=True)
class Block:
    language: str
    title: str | None
    mark: str | None
    text: str
    line: int

    @property
    def runs(self):
        return self.mark in (None, "slow") or (self.mark == "logged" and Path(LOG).exists())


def blocks(page):
    text = page.read_text()
    for found in re.finditer(r"^```(\w+)(.*)\n((?s:.*?))^```$", text, re.MULTILINE):
        title = re.search(r'title="(.+?)"', found[2])
        mark = re.search(r"\b(slow|logged|outside|long)$", found[2])
        yield Block(found[1], title and title[1], mark and mark[1], found[3], text.count("\n", 0, found.start(3)))


def run(page):
    sys.path.insert(0, "")
    names = sys.modules["__main__"].__dict__
    with subprocess.Popen(
        ["bash", "-eo", "pipefail"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
    ) as shell:
        for block in blocks(page):
            if block.title:
                Path(block.title).write_text(block.text)
            elif block.runs and block.language == "python":
                exec(compile("\n" * block.line + block.text, page, "exec"), names)
            elif block.runs and block.language == "sh":
                group = f"({_SHORTER}{block.text})" if block.mark == "slow" else f"{{\n{block.text}}}"
                shell.stdin.write(f"{group} </dev/null >&2\necho\n".encode())
                assert shell.stdout.readline(), f"the commands from line {block.line} of {page.name} failed"
