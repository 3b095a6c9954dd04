"""The REST service and the web page. It may run as root, so a request names no path, property or code."""

# Here, so that `gridfork --help` can show them without loading the service.
DEFAULT_PORT = 8000
DEFAULT_WARM = 4
DEFAULT_QUEUE = 64
