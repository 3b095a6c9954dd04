"""Talks to a Docker daemon. The SDK is imported on first use, so that other engines do not wait for it."""

import os
import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from http import HTTPStatus
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gridfork.errors import CapacityError, EngineError

if TYPE_CHECKING:
    from docker import APIClient

LABEL = "org.gridfork.run"
"""On each container of ours: the folder of its run."""

_LINK = "docker.sock"
_TIMEOUT_S = 300


@contextmanager
def connected(address: Path | None, version: str | None = None) -> "Iterator[APIClient]":
    """A client of the daemon at that socket, or with None of the one that the user's `docker` command reaches."""
    import docker

    try:
        with ExitStack() as stack:
            if address:
                api = docker.APIClient(f"unix://{stack.enter_context(_shortened(address))}", version, _TIMEOUT_S)
            else:
                api = docker.from_env(version=version, timeout=_TIMEOUT_S).api
            yield stack.enter_context(api)
    except docker.errors.DockerException as error:
        text = str(getattr(error, "explanation", None) or error)
        raise (CapacityError if "no space left" in text.lower() else EngineError)(f"Docker says: {text}") from error


def post(api: "APIClient", path: str, **arguments: Any) -> None:
    """For checkpoints, which the SDK lacks."""
    import docker
    import requests

    try:
        api.post(f"{api.base_url}/v{api.api_version}/{path}", timeout=_TIMEOUT_S, **arguments).raise_for_status()
    except requests.HTTPError as error:
        docker.errors.create_api_error_from_http_exception(error)


def answers(address: Path) -> bool:
    with suppress(FileNotFoundError), _shortened(address) as short, socket.socket(socket.AF_UNIX) as probe:
        return probe.connect_ex(short) == 0
    return False


def enrol(run: Path, address: Path) -> None:
    """Note which daemon will hold the run's containers, before it holds any."""
    (run / _LINK).symlink_to(address.resolve())


def remove_containers(run: Path) -> None:
    """Remove the run's containers, if it has any. A daemon that has stopped removes them as it starts."""
    if (run / _LINK).is_symlink() and answers(run / _LINK):
        with connected(run / _LINK) as api:
            remove_labelled(api, f"{LABEL}={run}")


def remove_labelled(api: "APIClient", label: str) -> None:
    from docker.errors import APIError, NotFound

    for container in api.containers(all=True, filters={"label": label}):
        try:
            api.remove_container(container["Id"], v=True, force=True)
        except APIError as error:
            if error.status_code not in (HTTPStatus.NOT_FOUND, HTTPStatus.CONFLICT):
                raise
            with suppress(NotFound):  # it has ended, and Docker is removing it already
                api.wait(container["Id"], timeout=_TIMEOUT_S, condition="removed")


@contextmanager
def _shortened(address: Path) -> Iterator[str]:
    """A socket's path may have only 107 bytes."""
    descriptor = os.open(address, os.O_PATH)
    try:
        yield f"/proc/self/fd/{descriptor}"
    finally:
        os.close(descriptor)
