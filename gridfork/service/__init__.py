"""The REST service and the web page. It may run as root, so a request names no path, property or code."""

from gridfork.service.access import TOKEN_VARIABLE, Access
from gridfork.service.app import create_app, serve
from gridfork.service.registry import Registry

__all__ = ["TOKEN_VARIABLE", "Access", "Registry", "create_app", "serve"]
