"""Plays games on the unpatched server, and keeps their logs."""

import io
import re
import zipfile
from dataclasses import replace
from pathlib import Path

import pytest
from jars import javac

from gridfork.bench import unpatched
from gridfork.bench.replay import play_stock
from gridfork.spy_broker.runtime import runtime

SHARED = Path(__file__).parents[2] / "shared" / "games"
needs_shared = pytest.mark.skipif(not SHARED.exists(), reason=f"{SHARED} is absent")


def rowdy_jar(folder):
    java = runtime()
    path, source = ":".join(map(str, java.reference_classpath)), Path(__file__).parent / "brokers/Rowdy.java"
    javac(source, path, folder)
    with zipfile.ZipFile(content := io.BytesIO(), "w") as jar:
        for each in sorted(folder.glob("org/**/*")):
            jar.write(each, each.relative_to(folder))
        jar.mkdir("org")
    return content.getvalue()


def rowdy(name, jar, **settings):
    """The reference broker, with Rowdy's thread beside it."""
    program = unpatched.broker(name, {key: str(value) for key, value in settings.items()})
    place = program.argv.index("-cp") + 1
    argv = (*program.argv[:place], f"rowdy.jar:{program.argv[place]}", *program.argv[place + 1 :])
    return replace(program, argv=argv, files={**program.files, "rowdy.jar": jar})


def play(engine, boot, timeslots, brokers, settings, log):
    """Writes the state log, and gives the final balances as the server prints them. `engine` gives it a network."""
    server = unpatched.server(boot, timeslots, [each.name for each in brokers], settings, days=18 + timeslots // 24)
    quick = [
        replace(each, argv=(each.argv[0], "-XX:TieredStopAtLevel=1", *each.argv[1:])) for each in (server, *brokers)
    ]
    state, trace = play_stock(engine, *quick, timeout_s=500 + 5 * timeslots)
    log.write_bytes(state)
    [line] = re.findall(r"Final balance .*", trace)
    return {name: float(cash) for name, cash in re.findall(r'"([^"]+)":(\S+)', line)}
