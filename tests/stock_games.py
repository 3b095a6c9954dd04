"""Plays games on the unpatched server, and keeps their logs."""

import io
import re
import subprocess
import time
import zipfile
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from gridfork.bench import stock
from gridfork.snapshot.engine import Plan
from gridfork.spy_broker import launch
from gridfork.spy_broker.runtime import runtime


def rowdy_jar(folder):
    java = runtime()
    path, source = ":".join(map(str, java.reference_classpath)), Path(__file__).parent / "brokers/Rowdy.java"
    subprocess.run([java.java.with_name("javac"), "-proc:none", "-cp", path, "-d", folder, source], check=True)
    with zipfile.ZipFile(content := io.BytesIO(), "w") as jar:
        for each in sorted(folder.glob("org/**/*")):
            jar.write(each, each.relative_to(folder))
        jar.mkdir("org")
    return content.getvalue()


def rowdy(name, jar, **settings):
    """The reference broker, with Rowdy's thread beside it."""
    program = stock.broker(name, {key: str(value) for key, value in settings.items()})
    place = program.argv.index("-cp") + 1
    argv = (*program.argv[:place], f"rowdy.jar:{program.argv[place]}", *program.argv[place + 1 :])
    return replace(program, argv=argv, files={**program.files, "rowdy.jar": jar})


def play(engine, boot, timeslots, brokers, settings, log):
    """Writes the state log, and gives the final balances as the server prints them. `engine` gives it a network."""
    server = stock.server(boot, timeslots, [each.name for each in brokers], settings, days=18 + timeslots // 24)
    quick = [
        replace(each, argv=(each.argv[0], "-XX:TieredStopAtLevel=1", *each.argv[1:])) for each in (server, *brokers)
    ]
    with closing(engine.start(Plan(tuple(quick)))) as group:
        deadline, logs = time.monotonic() + 600 + 10 * timeslots, group.folder / launch.SERVER / "log"
        while launch.SERVER not in group.ended():
            assert time.monotonic() < deadline, "the unpatched server did not finish"
            time.sleep(0.2)
        log.write_bytes(next(logs.glob("powertac-sim*.state")).read_bytes())
        [line] = re.findall(r"Final balance .*", next(logs.glob("powertac-sim*.trace")).read_text())
    return {name: float(cash) for name, cash in re.findall(r'"([^"]+)":(\S+)', line)}
