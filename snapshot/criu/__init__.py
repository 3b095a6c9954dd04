"""The engine that freezes one process tree with CRIU and restores it copy-on-write."""
