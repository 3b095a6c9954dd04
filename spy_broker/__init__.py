"""The Python side of the spy: messages, client, launch and weather."""
