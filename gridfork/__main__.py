"""`gridfork` and `python -m gridfork`."""

import sys


def main() -> None:
    try:
        from gridfork import cli

        cli.main()
    except KeyboardInterrupt:  # Typer exits so too, but only once it is loaded and running.
        sys.exit(130)


if __name__ == "__main__":
    main()
