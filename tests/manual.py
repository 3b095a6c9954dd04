"""The examples of a page, and a program that runs them in order in its working folder.

A block with `title="NAME"` is that file. Python blocks share a namespace, and shell blocks a shell. A block marked
`slow` or `outside` takes minutes, or needs what only a user has.
"""

import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


@dataclass(frozen=True)
class Block:
    language: str
    title: str | None
    runs: bool
    text: str
    line: int


def blocks(page):
    text = page.read_text()
    for found in re.finditer(r"^```(\w+)(.*)\n((?s:.*?))^```$", text, re.MULTILINE):
        title = re.search(r'title="(.+?)"', found[2])
        runs = not re.search(r"\b(slow|outside)$", found[2])
        yield Block(found[1], title and title[1], runs, found[3], text.count("\n", 0, found.start(3)))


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
                shell.stdin.write(f"{{\n{block.text}}} </dev/null >&2\necho\n".encode())
                assert shell.stdout.readline(), f"the commands from line {block.line} of {page.name} failed"
