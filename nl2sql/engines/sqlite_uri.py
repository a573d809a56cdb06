"""A file's path as SQLite takes it in a URI."""

from pathlib import PurePath


def sqlite_uri(path: PurePath) -> str:
    """`path` is absolute. SQLite refuses a host, so the server of a Windows share must start the path."""
    rest = path.as_uri().removeprefix("file://")
    return f"file://{rest}" if rest.startswith("/") else f"file:////{rest}"
