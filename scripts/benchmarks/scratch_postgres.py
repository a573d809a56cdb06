"""A PostgreSQL server on loopback that is thrown away afterwards, for tests and benchmarks."""

import os
import shutil
import socket
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import psycopg

NOBODY = 65534
_ACCESS = "host all guarded 127.0.0.1/32 scram-sha-256\nhost all all 127.0.0.1/32 trust\n"


def find_programs() -> Path | None:
    """Debian keeps them off the PATH."""
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    return Path(found).resolve().parent if found else None


@dataclass
class ScratchServer:
    folder: Path
    port: int

    def address(self, database: str = "postgres", login: str = "admin") -> str:
        return f"postgresql://{login}@127.0.0.1:{self.port}/{database}"

    def connect(self, database: str = "postgres") -> psycopg.Connection:
        return psycopg.connect(self.address(database), autocommit=True)

    def start(self) -> None:
        options = f"-h 127.0.0.1 -p {self.port} -c unix_socket_directories= -c fsync=off -c autovacuum=off"
        self.run("pg_ctl", "start", "--log", "log", "--options", options)

    def stop(self) -> None:
        self.run("pg_ctl", "stop", "--mode", "fast")

    def run(self, program: str, *arguments: str) -> None:
        programs = find_programs()
        if programs is None:
            raise FileNotFoundError("PostgreSQL's initdb is not installed.")
        # The server will not run as root.
        user = {"user": NOBODY, "group": NOBODY, "extra_groups": []} if os.geteuid() == 0 else {}
        command = [programs / program, "--pgdata", self.folder / "data", *arguments]
        subprocess.run(command, cwd=self.folder, stdout=subprocess.DEVNULL, check=True, **user)


@contextmanager
def scratch_server() -> Iterator[ScratchServer]:
    """Its superuser is `admin`. Only a login called `guarded` is asked for a password."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder:
        if os.geteuid() == 0:
            os.chown(folder, NOBODY, NOBODY)
        server = ScratchServer(Path(folder), port)
        server.run(
            "initdb", "--username=admin", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync"
        )
        (server.folder / "data" / "pg_hba.conf").write_text(_ACCESS)
        server.start()
        try:
            yield server
        finally:
            server.stop()
