"""The IR: graphs of nodes and values, their types, and the way to and from messages."""
