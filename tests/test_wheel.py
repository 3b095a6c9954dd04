"""The wheel, installed into an empty environment outside the checkout. The manual's first page runs its demo."""

import os
import subprocess
import sys

import pytest
from manual import ROOT


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """Runs a program of that environment."""
    folder = tmp_path_factory.mktemp("wheel")
    environment = {name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "VIRTUAL_ENV")}

    def run(*words, check=False):
        done = subprocess.run(words, cwd=folder, env=environment, capture_output=True, text=True)
        assert not (check and done.returncode), done.stderr
        return done

    uv = (sys.executable, "-m", "uv")
    run(*uv, "build", "--out-dir=.", ROOT, check=True)  # by way of the sdist
    run(*uv, "venv", "--python", sys.executable, "env", check=True)
    (wheel,) = folder.glob("*.whl")
    run(*uv, "pip", "install", "--python=env", "--constraint", ROOT / "requirements.lock", wheel, check=True)
    return lambda program, *words, **options: run(folder / "env/bin" / program, *words, **options)


def test_it_holds_every_file_of_the_package(installed):
    listing = "import importlib.metadata as m; print(*m.files('gridfork'), sep='\\n')"
    held = set(installed("python", "-c", listing, check=True).stdout.splitlines())
    folders = ("gridfork", "agents", "branching_env", "spy_broker", "snapshot")
    known = subprocess.run(["git", "ls-files", *folders], cwd=ROOT, capture_output=True, text=True, check=True).stdout
    wanted = {f"gridfork/{name.removeprefix('gridfork/')}" for name in known.splitlines() if (ROOT / name).is_file()}
    assert wanted and wanted <= held


@pytest.mark.parametrize(
    ("words", "extra"), [(("serve", "--port=0", "--ray=auto"), "ray"), (("train", "forecaster", "f.npz"), "learn")]
)
def test_a_command_names_the_extra_that_it_needs(installed, words, extra):
    done = installed("gridfork", *words)
    assert done.returncode == 1
    assert f"[{extra}]" in done.stderr and "Traceback" not in done.stderr


def test_help_loads_no_heavy_library(installed):
    loaded = installed("python", "-X", "importtime", "-m", "gridfork", "--help", check=True).stderr
    names = {line.rpartition("|")[2].strip() for line in loaded.splitlines()}
    assert "typer" in names
    assert names.isdisjoint({"numpy", "pydantic", "grpc", "pandas", "fastapi"})
