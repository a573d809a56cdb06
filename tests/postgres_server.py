"""A real PostgreSQL server on loopback, with a new database for each test that asks for one."""

import itertools
import os
from contextlib import closing
from dataclasses import dataclass

import pytest

from nl2sql.engines.opening import open_engine
from scratch_postgres import ScratchServer, find_programs, scratch_server

PASSWORD = "plum-tree-7"
_numbers = itertools.count()


@dataclass
class Postgres:
    server: ScratchServer
    name: str
    password: str = PASSWORD

    @property
    def address(self):
        """For a login that may only SELECT, from whatever `run` has made."""
        return self.address_for("reader")

    def address_for(self, login):
        """`writer` may change every table, `admin` is a superuser, and `guarded` needs `password`."""
        return self.server.address(self.name, login)

    def run(self, script):
        """As the superuser. Gives the first statement's rows."""
        with self.server.connect(self.name) as connection:
            cursor = connection.execute(script)
            return cursor.fetchall() if cursor.description else []

    def opened(self, login="reader", **options):
        return closing(open_engine(self.address_for(login), **options))


@pytest.fixture(scope="session")
def postgres_server():
    if not find_programs():
        if os.environ.get("REQUIRE_SERVERS"):
            pytest.fail("PostgreSQL's initdb is not installed.")
        pytest.skip("PostgreSQL's initdb is not installed.")
    with scratch_server() as server:
        with server.connect("template1") as connection:
            connection.execute(
                f"""CREATE ROLE reader LOGIN; CREATE ROLE writer LOGIN;
                CREATE ROLE guarded LOGIN PASSWORD '{PASSWORD}' IN ROLE reader;
                ALTER DEFAULT PRIVILEGES GRANT USAGE ON SCHEMAS TO reader, writer;
                ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO reader;
                ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO writer;
                ALTER DEFAULT PRIVILEGES GRANT ALL ON SEQUENCES TO writer;
                GRANT CREATE ON SCHEMA public TO writer"""
            )
        yield server


@pytest.fixture
def postgres(postgres_server, monkeypatch, tmp_path):
    """An empty database. Fill it with `postgres.run(script)`, and open `postgres.address`."""
    for name in [name for name in os.environ if name.startswith("PG")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("PGPASSFILE", str(tmp_path / "pgpass"))
    name = f"test_{next(_numbers)}"
    with postgres_server.connect() as connection:
        connection.execute(f"CREATE DATABASE {name}")
    yield Postgres(postgres_server, name)
    with postgres_server.connect() as connection:
        connection.execute(f"DROP DATABASE {name} WITH (FORCE)")
