"""`python -m gridfork`."""

from gridfork.cli import main

if __name__ == "__main__":
    main()
