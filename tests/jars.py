"""Builds a fat jar as tournament entrants do, from broker-core and tests/brokers."""

import subprocess
import zipfile
from collections import defaultdict
from pathlib import Path

from gridfork.spy_broker.runtime import runtime

_MERGED = ("META-INF/spring.handlers", "META-INF/spring.schemas", "META-INF/spring.factories")


def javac(source, classpath, folder):
    """For Java 17, since broker-core's Spring cannot read the latest class files."""
    options = ("--release=17", "-proc:none", "-cp", classpath, "-d", folder)
    subprocess.run([runtime().java.with_name("javac"), *options, source], check=True)


def quirky(folder):
    java = runtime()
    libraries = [jar for jar in java.reference_classpath if not jar.name.startswith("gridfork-")]
    libraries += [jar for jar in java.server_classpath if jar.name.startswith("commons-math3")]
    classes, source = folder / "classes", Path(__file__).parent / "brokers/Quirky.java"
    javac(source, ":".join(map(str, libraries)), classes)
    files = defaultdict(bytes)
    files["META-INF/MANIFEST.MF"] = b"Main-Class: org.powertac.samplebroker.core.BrokerMain\nMulti-Release: true\n"
    for library in libraries:
        with zipfile.ZipFile(library) as jar:
            for name in jar.namelist():
                if name in _MERGED:
                    files[name] += jar.read(name) + b"\n"
                elif name not in files:
                    files[name] = jar.read(name)
    files["org/powertac/quirky/"] = b""
    files |= {str(each.relative_to(classes)): each.read_bytes() for each in classes.rglob("*.class")}
    with zipfile.ZipFile(folder / "quirky.jar", "w") as jar:
        for name, content in files.items():
            jar.writestr(name, content)
    return folder / "quirky.jar"
