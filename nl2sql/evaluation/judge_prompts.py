"""What a judge is asked, and how its verdict is read.

Each prompt opens with made-up cases, which teach a small model to reply briefly. Whatever comes from a user,
the data or a model is one line of the prompt, so it cannot pose as another field.
"""

import re

from nl2sql.models.base import Message
from nl2sql.words import one_line, shorten

MAX_FIELD_LENGTH = 2000
_VERDICT = re.compile(
    r"^[\W_]*(?:(?:final )?(?:verdict|answer)[\W_]+)?"
    r"(yes|no|correct|incorrect)[*_`'\"]*\s*(?:[.,!:;(—–]|- |$)",
    re.IGNORECASE | re.MULTILINE,
)


def read_verdict(reply: str) -> bool | None:
    """`None` unless the reply says yes or no, and not both."""
    said = {word.lower() in ("yes", "correct") for word in _VERDICT.findall(reply)}
    return said.pop() if len(said) == 1 else None


def wording(question: str, rows: str) -> list[Message]:
    def case(question: str, rows: str) -> str:
        return _fields(Question=question, Rows=rows)

    return _conversation(
        "A database query returned some rows. Answer the question from them alone, in one short sentence.",
        case("Which ferry is the oldest?", '[{"name": "Puffin", "built": 1974}]'),
        "The oldest ferry is Puffin.",
        case("Which ports have a cafe?", "[] (no rows)"),
        "None were found.",
        case(question, rows),
    )


def answer_check(question: str, reference: str, candidate: str) -> list[Message]:
    def case(question: str, reference: str, candidate: str) -> str:
        fields = _fields(Question=question, Reference=reference, Candidate=candidate)
        return f"{fields}\nDoes the candidate give the same answer as the reference?"

    return _conversation(
        "You compare a candidate answer with the reference answer, which is right. Wording, rounding and "
        "extra detail do not matter. A different or missing name or figure does. Reply yes or no.",
        case("Which ferry is the oldest?", "The oldest is Puffin.", "Puffin, built in 1974."),
        "Yes",
        case("How many ports are there?", "There are 12 ports.", "There are 9 ports."),
        "No",
        case("Which ports have a cafe?", "Oban and Tiree have one.", "Oban has a cafe."),
        "No",
        case("What is the average fare?", "The average fare is 8.4167.", "It is 8.42."),
        "Yes",
        case(question, reference, candidate),
    )


def sql_check(question: str, sql: str, tables: list[str]) -> list[Message]:
    def case(question: str, sql: str, tables: list[str]) -> str:
        schema = "".join(f"Table: {table}\n" for table in tables)
        return f"{schema}{_fields(Question=question, SQL=sql)}\nDoes the SQL answer the question correctly?"

    ferries = ["ferries(name TEXT, built INTEGER, port TEXT)"] if tables else []
    return _conversation(
        "You check whether an SQL query answers a question correctly. It must use the right tables, "
        "columns, conditions and order. Extra columns do not matter. Reply yes or no.",
        case("Which ferry is the oldest?", "SELECT name FROM ferries ORDER BY built LIMIT 1", ferries),
        "Yes",
        case("How many ferries sail from Oban?", "SELECT COUNT(*) FROM ferries", ferries),
        "No",
        case(question, sql, tables),
    )


def _fields(**fields: str) -> str:
    return "\n".join(f"{name}: {shorten(one_line(text), MAX_FIELD_LENGTH)}" for name, text in fields.items())


def _conversation(instructions: str, *turns: str) -> list[Message]:
    alternating = [Message(role="assistant" if n % 2 else "user", text=text) for n, text in enumerate(turns)]
    return [Message(role="system", text=instructions), *alternating]
