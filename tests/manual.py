"""The examples of a page, and a reader who runs them in order in the working folder.

A block with `title="NAME"` is that file. Python blocks share a namespace, and shell blocks a shell. Marks:

- `slow` takes minutes, and is run on shorter games and fewer seeds.
- `networked` uses a fixed port or every interface. It is shortened too, and runs where there is only loopback.
- `install` is run before the others, in a copy of the checkout.
- `logged` needs a stock server's log, and is run where there is one.
- `outside` cannot be run here.
"""

import re
import shlex
import subprocess
import sys
import time
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import gridfork
from gridfork.cli import app

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
LOG, BOOT, CONFIG = "game-12-sim-logs.tar.gz", "game-12.xml", "server.properties"

# Of an option that is given twice, the last counts. So a page's own scenario wins over the one without a rival.
_SHORTER = r"""
gridfork() {
    case "$1 $2" in
        "train policy")
            for word; do shift; set -- "$@" "${word/#games=*/games=1}"; done
            [[ $* == *games=* ]] || set -- "$@" --set games=1
            in_reader "$1" "$2" --scenario ../alone.toml "${@:3}" --timeslots 8 --set steps=4 --set episode=4 \
                --set updates=2 ;;
        "train clone") in_reader "$@" --epochs 1 ;;
        "train forecaster")
            command gridfork "$@" --scenario ../alone.toml --games 1 --test-games 0 --timeslots 72 --epochs 1 ;;
        compare*) command gridfork "$1" --scenario ../alone.toml "${@:2}" --games 1 --timeslots 4 ;;
        play*) command gridfork "$@" --to 384 ;;
        "serve --ray")
            env gridfork "$@" &
            curl -fsS --retry 300 --retry-delay 1 --retry-connrefused http://127.0.0.1:8000/v1/games
            kill $! ;;
        *) command gridfork "$@" ;;
    esac
}
in_reader() { echo "${*@Q}" >&3 && read -r <&4; }  # which loads TensorFlow once for all of them
python() {
    case "$1" in
        examples/sb3_trader.py) OMP_NUM_THREADS=1 command python "$@" --games 1 --timeslots 4 --steps 4 ;;
        examples/stock_results.py) command python "$@" --seeds 1 --steps 40 ;;
        *) command python "$@" ;;
    esac
}
seq() { echo 1; }
tensorboard() { command tensorboard --inspect "$@" | grep scalars; }
"""
# Most of an installation's time goes into compiling modules that are never imported.
_UNCOMPILED = f"""
export PIP_COMPILE=0
uv() {{ {shlex.quote(sys.executable)} -m uv "${{@/#--compile-bytecode/--no-compile-bytecode}}"; }}
export -f uv
"""
_PRELUDES = {"slow": _SHORTER, "networked": _SHORTER, "install": _UNCOMPILED}


@dataclass(frozen=True)
class Block:
    language: str
    title: str | None
    mark: str | None
    text: str
    line: int

    @property
    def is_example(self):
        """Anything else is a file, a synopsis or output."""
        return not self.title and self.language not in ("text", "json", "toml", "csv")

    @property
    def can_run(self):
        return self.language in ("sh", "python") and self.mark in (None, "logged", *_PRELUDES)


def blocks(page):
    text = page.read_text()
    for found in re.finditer(r"^ *```(\w*) ?(.*)\n((?s:.*?))^ *```$", text, re.MULTILINE):
        title = re.fullmatch(r'title="(.+)"', found[2])
        mark = None if title else found[2] or None
        yield Block(found[1], title and title[1], mark, found[3], text.count("\n", 0, found.start(3)))


def marks(page):
    return {block.mark for block in blocks(page)}


def run(page, installing=False, **given):
    """Runs the `install` blocks, or all the others. `given` are the names that the page takes for granted."""
    sys.path.insert(0, "")
    names = sys.modules["__main__"].__dict__
    names.update(given)
    Path("../alone.toml").write_text('seed = 0\nbrokers.me.policy = "thesis"\n')
    with subprocess.Popen(
        ["bash", "-eo", "pipefail"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
    ) as shell:
        for block in blocks(page):
            if installing != (block.mark == "install") or (block.mark == "logged" and not Path(LOG).exists()):
                continue
            if block.mark == "networked":
                assert not Path("/proc/net/route").read_text().splitlines()[1:], "there should be loopback alone"
            print(f"{time.strftime('%X')} line {block.line} of {page.name}", file=sys.stderr, flush=True)
            if block.title:
                Path(block.title).write_text(block.text)
            elif block.can_run and block.language == "python":
                _run_python(block, page, names)
            elif block.can_run:
                _run_commands(block, shell)


def _run_python(block, page, names):
    def lowered(owner, name, **less):
        real = getattr(owner, name)
        return mock.patch.object(owner, name, lambda *arguments, **options: real(*arguments, **options | less))

    with ExitStack() as stack:
        if block.mark in _PRELUDES:
            stack.enter_context(lowered(gridfork, "compare", scenario="../alone.toml", games=1, timeslots=4))
            stack.enter_context(lowered(gridfork, "compete", games=1))
            stack.enter_context(lowered(gridfork.Snapshot, "evaluate", horizon=2, trials=2))
        exec(compile("\n" * block.line + block.text, page, "exec"), names)


def _run_commands(block, shell):
    group = f"({_PRELUDES[block.mark]}{block.text})" if block.mark in _PRELUDES else f"{{\n{block.text}}}"
    shell.stdin.write(f"{group} 3>&1 4<&0 </dev/null >&2; echo\n".encode())
    while (line := shell.stdout.readline().decode()) != "\n":
        assert line, f"the commands from line {block.line} failed"
        assert not app(shlex.split(line), standalone_mode=False)
        shell.stdin.write(b"\n")
