"""A seeded, wholly made-up games marketplace, with the mess of scraped data."""

import random
from contextlib import closing
from datetime import date, timedelta
from itertools import product
from pathlib import Path
from typing import Any

import apsw

from nl2sql.files import write_atomically

_SCHEMA = """
CREATE TABLE users (
    id INTEGER PRIMARY KEY, username TEXT, creatorDescription TEXT, joined TEXT, verified INTEGER);
CREATE TABLE games (
    id INTEGER PRIMARY KEY, name TEXT, genre TEXT, creator_id INTEGER REFERENCES users,
    visits TEXT, favourites TEXT, max_players INTEGER, min_age INTEGER, created TEXT);
CREATE TABLE game_passes (id INTEGER PRIMARY KEY, game_id INTEGER REFERENCES games, name TEXT, price INTEGER);
CREATE TABLE jobs (
    id INTEGER PRIMARY KEY, title TEXT, job_type TEXT, pay INTEGER,
    posted_by INTEGER REFERENCES users, posted TEXT);
CREATE TABLE job_experience (
    id INTEGER PRIMARY KEY, user_id INTEGER REFERENCES users, team_name TEXT, role TEXT, months INTEGER);
"""
_GAME_NAMES = (
    ["Sky", "Pet", "Obby", "Lava", "Pixel", "Moon", "Turbo", "Frost"],
    ["Forge", "Town", "Run", "Quest", "Arena", "Island"],
)
_GENRES = ["Adventure", "Racing", "Puzzle", "Simulation", "Horror"]
_PASSES = ["VIP", "Double Coins", "Speed Boost", "Jetpack", "Extra Life", "Golden Skin"]
_ROLES = ["Scripter", "Builder", "Animator", "Composer", "Tester"]
_TEAMS = ["Studio Alpha", "Studio Beta", "Studio Gamma", "Studio Delta", "Studio Epsilon", "Studio Zeta"]
_GREETINGS = ["Hello!", "Open to offers.", "Portfolio on request.", "Made 3 maps so far."]


def make_database(path: Path) -> None:
    write_atomically(path, database_bytes())


def database_bytes() -> bytes:
    chance = random.Random(7)

    # Only `random()` is promised to give the same numbers in every version of Python.
    def between(low: int, high: int) -> int:
        return low + int(chance.random() * (high - low + 1))

    def pick(options: list[str]) -> str:
        return options[int(chance.random() ** 1.5 * len(options))]

    def day() -> str:
        return str(date(2021, 1, 1) + timedelta(days=between(0, 1800)))

    def profile() -> str | None:
        parts = [pick(_GREETINGS)]
        if chance.random() < 0.4:
            parts.append(f"Age: {between(18, 45)}.")
        if chance.random() < 0.5:
            parts.append(f"Experience: {between(1, 9)} years.")
        return " ".join(parts) if chance.random() < 0.9 else None

    def game(number: int, name: tuple[str, ...]) -> tuple[Any, ...]:
        visits = int(10 ** (3 + 4 * chance.random()))
        counts = f"{visits:,}", f"{visits // between(8, 60):,}"
        return number, " ".join(name), pick(_GENRES), between(1, 120), *counts, 4 * between(1, 12), 0, day()

    def job(number: int) -> tuple[Any, ...]:
        return number, pick(_ROLES), pick(["CM", "PT", "FT"]), 500 * between(1, 40), between(1, 120), day()

    tables: dict[str, list[tuple[Any, ...]]] = {
        "users": [
            (n, f"demo_user_{n:03}", profile(), day(), int(chance.random() < 0.3)) for n in range(1, 121)
        ],
        "games": [game(n, name) for n, name in enumerate(product(*_GAME_NAMES), 1)],
        "game_passes": [(n, between(1, 48), pick(_PASSES), 25 * between(1, 40)) for n in range(1, 151)],
        "jobs": [job(n) for n in range(1, 61)],
        "job_experience": [
            (n, between(1, 120), pick(_TEAMS), pick(_ROLES), between(1, 36)) for n in range(1, 201)
        ],
    }
    with closing(apsw.Connection(":memory:")) as connection:
        connection.execute(_SCHEMA)
        for table, rows in tables.items():
            connection.executemany(f"INSERT INTO {table} VALUES ({', '.join('?' * len(rows[0]))})", rows)
        return connection.serialize("main")
