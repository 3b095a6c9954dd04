"""Set-up, the doctor, the cached jars and the wheel."""

import io
import logging
import os
import pwd
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path
from types import SimpleNamespace

import pytest

from gridfork import errors
from gridfork.errors import SetupError
from gridfork.files import folders
from gridfork.machine.doctor import diagnose
from gridfork.machine.setup import setup
from gridfork.snapshot.criu import install
from gridfork.snapshot.docker import daemon
from gridfork.spy_broker import runtime
from gridfork.terminal.demo import offer_setup

ROOT = Path(__file__).parent.parent


@pytest.fixture(autouse=True)
def no_daemon_of_the_users(monkeypatch):
    monkeypatch.delenv("DOCKER_HOST", raising=False)


@pytest.fixture
def notes(caplog):
    caplog.set_level(logging.INFO, "gridfork")
    return caplog


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("GRIDFORK_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def bare_machine(tmp_path, monkeypatch, empty_cache):
    """A Debian with no Java, and an apt that only fails. Returns its folder of JDKs."""
    apt = tmp_path / "apt-get"
    apt.write_text("#!/bin/sh\necho 'E: no mirror answers' >&2\nexit 100\n")
    apt.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("JAVA_HOME", raising=False)
    monkeypatch.setattr(runtime, "_SYSTEM_JDKS", tmp_path / "jvm")
    return tmp_path / "jvm"


@pytest.fixture
def sources(tmp_path, monkeypatch):
    """A copy of the Java sources, from which the jars are then built."""
    copy = shutil.copytree(ROOT / "server-patch", tmp_path / "sources", ignore=shutil.ignore_patterns("target"))
    monkeypatch.setattr(runtime, "_SOURCES", copy)
    return copy


def add_java(folder, version, program="javac"):
    (folder / "bin").mkdir(parents=True)
    (folder / "bin" / program).touch()
    (folder / "release").write_text(f'IMPLEMENTOR="x"\nJAVA_VERSION="{version}"\n')
    return folder


def test_only_a_jdk_25_is_chosen_and_that_of_java_home_first(bare_machine, monkeypatch):
    monkeypatch.setenv("JAVA_HOME", str(add_java(bare_machine / "a", "17.0.15")))
    add_java(bare_machine / "b", "25.0.1", program="java")
    add_java(bare_machine / "c", "26")
    assert runtime.find_jdk() is None
    add_java(bare_machine / "d", "25.0.3")
    assert runtime.find_jdk() == bare_machine / "d"
    monkeypatch.setenv("JAVA_HOME", str(add_java(bare_machine / "e", "25")))
    assert runtime.find_jdk() == bare_machine / "e"


def test_missing_tools_are_named_with_their_mend(bare_machine):
    with pytest.raises(SetupError, match=r"needs JDK 25.*JAVA_HOME"):
        runtime.runtime()
    add_java(bare_machine / "jdk", "25")
    with pytest.raises(SetupError, match=r"needs Maven 3.10.*PATH"):
        runtime.runtime()
    (maven := bare_machine.with_name("mvn")).touch(0o755)
    for version, found in (("3.9.9", None), ("3.10.3", str(maven)), ("4.0.0", str(maven))):
        maven.write_text(f"#!/bin/sh\necho Apache Maven {version}\n")
        assert runtime.find_maven() == found


@pytest.mark.parametrize(("folder", "variable"), [(folders.home, "GRIDFORK_HOME"), (folders.cache, "GRIDFORK_CACHE")])
@pytest.mark.parametrize("name", [__file__, f"{__file__}/below", "~no-such-user/games"])
def test_a_folder_that_cannot_be_made_names_its_variable(monkeypatch, folder, variable, name):
    monkeypatch.setenv(variable, name)
    with pytest.raises(SetupError, match=f"set {variable}") as raised:
        folder()
    assert name in str(raised.value)


@pytest.mark.parametrize(
    ("pip", "command"), [(True, "'/my env/python' -m pip install"), (None, "uv pip install --python '/my env/python'")]
)
def test_an_extra_is_added_to_the_python_that_runs(monkeypatch, pip, command):
    monkeypatch.setattr(sys, "executable", "/my env/python")
    monkeypatch.setattr(errors, "find_spec", lambda name: pip)
    assert str(errors.missing_extra("a cluster needs Ray", "ray")).endswith(f"run {command} 'gridfork[ray]'")


def test_a_failed_build_is_announced_quotes_maven_and_caches_nothing(sources, empty_cache, notes):
    (sources / "server/pom.xml").write_text("not a project")
    with pytest.raises(SetupError, match=r"(?s)build\.log.*server/pom\.xml"):
        runtime.runtime()
    assert "building the agent" in notes.text
    assert not [path for path in (empty_cache / "jars").iterdir() if path.is_dir()]


def test_maven_reads_a_cache_that_is_not_ascii_in_any_locale(sources, tmp_path, monkeypatch):
    monkeypatch.setenv("GRIDFORK_CACHE", str(tmp_path / "Zoë"))
    monkeypatch.setenv("LC_ALL", "C")
    (sources / "server/pom.xml").write_text("not a project")  # It gets as far as that, without a whole build.
    with pytest.raises(SetupError, match=r"Zoë/jars/\w+/project/server/pom\.xml"):
        runtime.runtime()


def test_maven_takes_home_where_the_account_has_none(empty_cache, tmp_path, monkeypatch):
    monkeypatch.setattr(pwd, "getpwuid", lambda uid: SimpleNamespace(pw_dir=tmp_path / "nonexistent"))
    monkeypatch.setenv("HOME", str(home := tmp_path / "my home"))
    monkeypatch.delenv("MAVEN_OPTS", raising=False)
    (home / ".m2").mkdir(parents=True)
    (home / ".m2/settings.xml").write_text("no settings")
    with pytest.raises(SetupError, match=r"my home/\.m2/settings\.xml"):
        runtime.runtime()


@pytest.mark.parametrize("name", ["a:b", "a=b"])
def test_a_cache_that_java_would_misread_is_refused(tmp_path, monkeypatch, name):
    monkeypatch.setenv("GRIDFORK_CACHE", str(tmp_path / name))
    with pytest.raises(SetupError, match="set GRIDFORK_CACHE"):
        runtime.runtime()


def test_only_a_change_of_source_calls_for_a_new_build(request):
    runtime.runtime()
    sources = request.getfixturevalue("sources")
    (sources / "reference/target").mkdir()
    (sources / "reference/target/old.jar").touch()
    (sources / "reference/src/test/NewTest.java").touch()
    assert runtime.built()
    (sources / "reference/src/main/java/New.java").touch()
    assert not runtime.built()


def test_any_user_can_read_the_jars():
    built = runtime.runtime()
    for jar in (built.agent, *built.server_classpath, *built.reference_classpath):
        assert jar.is_relative_to(built.folder)
        assert jar.stat().st_mode & 0o004 and jar.parent.stat().st_mode & 0o005 == 0o005


def test_java_reads_holds_the_jdks_settings():
    built = runtime.runtime()
    jdk = built.java.parent.parent
    for path in (built.java, jdk / "conf/security/java.security", jdk / "lib/jvm.cfg"):
        assert any(path.resolve().is_relative_to(folder) for folder in built.java_reads)


def test_server_and_broker_get_the_mended_libraries():
    built = runtime.runtime()
    for classpath in (built.server_classpath, built.reference_classpath):
        versions = dict(jar.stem.rsplit("-", 1) for jar in classpath)
        assert {version for name, version in versions.items() if name.startswith("activemq")} == {"5.15.16"}
        assert (versions["xstream"], versions["commons-text"], versions["log4j-core"]) == ("1.4.21", "1.10.0", "2.17.1")


def test_without_root_setup_says_what_it_skipped(bare_machine, monkeypatch, notes):
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    steps = {step.name: step for step in setup().steps}
    assert not notes.text
    assert {step.status for step in steps.values()} == {"skipped"}
    assert steps["Maven"].command == "install Maven 3.10 or later"
    assert steps["jars"].reason == "building them needs JDK and Maven"
    assert steps["CRIU"].command.startswith("sudo /") and steps["CRIU"].command.endswith("with sudo too")


def test_a_failing_apt_is_quoted(bare_machine, monkeypatch):
    monkeypatch.setattr(os, "geteuid", lambda: 0)
    (step,) = (each for each in setup().steps if each.name == "CRIU")
    assert step.status == "skipped" and "no mirror answers" in step.reason


def test_a_docker_that_does_not_install_is_skipped(monkeypatch, tmp_path, criu):
    runtime.runtime()
    (tmp_path / "apt-get").write_text("#!/bin/sh\necho 'E: no docker.io' >&2\nexit 100\n")
    (tmp_path / "apt-get").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.setattr(daemon, "installed", lambda: False)
    step = setup().steps[-1]
    assert (step.name, step.status) == ("Docker", "skipped")
    assert "no docker.io" in step.reason


def test_only_the_pinned_source_of_criu_is_taken_by_hand(empty_cache, monkeypatch):
    monkeypatch.setenv("PATH", "")
    supplied = empty_cache / f"criu_{install.VERSION}.orig.tar.xz"
    with pytest.raises(SetupError, match=f"could not fetch.*save it as {supplied}"):
        install.install()
    supplied.write_text("something else")
    with pytest.raises(SetupError, match="has another checksum"):
        install.install()


@pytest.fixture
def mirror(tmp_path, monkeypatch, empty_cache):
    """Makes a Debian mirror in a folder, with one release of CRIU. Its index may be signed by a key of its own."""
    if not (shutil.which("apt-get") and shutil.which("gpg")):
        pytest.skip("needs apt and gpg")
    top, run = tmp_path / "mirror", install._run
    monkeypatch.setattr(install, "_run", lambda words, at: f"copy:{top}" if "indextargets" in words else run(words, at))
    monkeypatch.setattr(install, "_KEYRING", tmp_path / "keys.gpg")
    (tmp_path / "apt.conf").write_text('APT::Sandbox::User "root";')  # apt's own user cannot enter a test's folder
    monkeypatch.setenv("APT_CONFIG", str(tmp_path / "apt.conf"))

    def gpg(*words):
        subprocess.run(["gpg", "--homedir", tmp_path, "--batch", "--passphrase=", *words], check=True)

    def listed(path, name):
        return f" {install._checksum(path)} {path.stat().st_size} {name}\n"

    def make(release, *, signed):
        suite, archive = top / "dists" / install._DEBIAN_SUITE, top / f"criu_{release}.orig.tar.xz"
        (index := suite / "main/source/Sources").parent.mkdir(parents=True)
        archive.write_text("the source")
        fields = f"Package: criu\nVersion: {release}-1\nDirectory: .\nChecksums-Sha256:\n"
        index.write_text(fields + listed(archive, archive.name))
        fields = "Date: Sat, 01 Jan 2022 00:00:00 UTC\nSHA256:\n"
        (suite / "Release").write_text(fields + listed(index, "main/source/Sources"))
        gpg("--quick-generate-key", "mirror", "ed25519")
        gpg("--output", install._KEYRING, "--export")
        if signed:
            gpg("--output", suite / "InRelease", "--clearsign", suite / "Release")
        return archive

    yield make
    subprocess.run(["gpgconf", "--homedir", tmp_path, "--kill", "gpg-agent"], check=True)


def test_a_later_release_of_criu_is_taken_from_a_signed_index(mirror, tmp_path):
    archive = mirror("4.10", signed=True)
    assert install._source(tmp_path).name == archive.name


@pytest.mark.parametrize(("release", "signed"), [("4.10", False), (install.VERSION, False), ("4.1.1", True)])
def test_a_source_that_is_older_or_that_nothing_vouches_for_is_refused(mirror, tmp_path, release, signed):
    archive = mirror(release, signed=signed)
    with pytest.raises(SetupError, match="could not fetch"):
        install._source(tmp_path)
    assert (tmp_path / "unsigned" / archive.name).exists()


def test_the_pinned_source_of_criu_needs_no_signature(mirror, tmp_path, monkeypatch):
    archive = mirror(install.VERSION, signed=False)
    monkeypatch.setattr(install, "_SHA256", install._checksum(archive))
    assert install._source(tmp_path).name == archive.name


@pytest.mark.parametrize(
    ("user", "terminal", "typed", "installs"),
    [(0, True, "y", True), (0, True, "", False), (0, False, "y", False), (1000, True, "y", False)],
)
def test_the_demo_sets_up_only_when_root_types_yes(bare_machine, monkeypatch, notes, user, terminal, typed, installs):
    keyboard = io.StringIO(f"{typed}\n")
    keyboard.isatty = lambda: terminal
    monkeypatch.setattr("sys.stdin", keyboard)
    monkeypatch.setattr(os, "geteuid", lambda: user)
    offer_setup()
    assert ("Installing the packages that CRIU is built with" in notes.text) == installs


def test_ctrl_c_at_the_demos_question_stays_ctrl_c(bare_machine, monkeypatch):
    class Keyboard(io.StringIO):
        def isatty(self):
            return True

        def readline(self):
            raise KeyboardInterrupt

    monkeypatch.setattr("sys.stdin", Keyboard())
    monkeypatch.setattr(os, "geteuid", lambda: 0)
    with pytest.raises(KeyboardInterrupt):
        offer_setup()


def test_a_second_setup_does_nothing(notes):
    setup()
    notes.clear()
    statuses = {step.name: step.status for step in setup().steps}
    assert not notes.text
    rooted = "present" if os.geteuid() == 0 else "skipped"
    assert statuses == {"JDK": "present", "Maven": "present", "jars": "present", "CRIU": rooted, "Docker": rooted}


def test_the_doctor_passes_a_machine_that_is_set_up():
    setup()
    expected = [] if os.geteuid() == 0 else ["CRIU", "Docker"]
    assert [check.name for check in diagnose() if not check.ok] == expected


def test_the_doctor_has_a_mend_for_all_that_is_missing(bare_machine):
    checks = {check.name: check for check in diagnose()}
    assert all(not checks[name].ok and checks[name].mend for name in ("JDK", "Maven", "jars"))


def test_the_wheel_holds_the_linked_folders_and_the_java_sources(tmp_path):
    private = ROOT / ".uv/bin/uv"
    # uv builds the sdist, and the wheel from that, so this covers both.
    subprocess.run([private if private.exists() else "uv", "build", "--quiet", "--out-dir", tmp_path, ROOT], check=True)
    (wheel,) = tmp_path.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        names = set(archive.namelist())
    assert {f"gridfork/server-patch/{name}" for name in runtime._sources()} <= names
    assert {f"gridfork/{name}/__init__.py" for name in ("agents", "branching_env", "snapshot", "spy_broker")} <= names
    assert not [name for name in names if "/target/" in name]
