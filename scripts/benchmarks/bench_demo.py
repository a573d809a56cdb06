"""A smoke test: six questions on the demo that are not among its examples, and some that have no answer."""

from itertools import permutations
from pathlib import Path

import click

from benchmark import read_jsonl, scratch_workspace, share

QUESTIONS = read_jsonl(Path(__file__).with_name("demo_questions.jsonl"))
UNANSWERABLE = [
    "How many rows are in the invoices table?",
    "How many spaceships are there?",
    "What is the average salary of the employees?",
    "Which airline has the most flights?",
    "How many reviews does each game have?",
    "Which users have the most unpaid invoices?",
]


def is_right(rows: list[list], gold: list[list], any_rows: bool = False) -> bool:
    """The gold rows in order (or any two or more), to one decimal place, allowing extra columns."""

    def rounded(row: list) -> tuple:
        return tuple(round(cell, 1) if isinstance(cell, float) else cell for cell in row)

    wanted = [rounded(row) for row in gold]
    for columns in permutations(range(len(rows[0]) if rows else 0), len(gold[0])):
        given = [rounded([row[column] for column in columns]) for row in rows]
        if given == wanted or (any_rows and len(given) > 1 and set(given) <= set(wanted)):
            return True
    return False


@click.command()
@click.option("--model", required=True)
def main(model: str) -> None:
    right = declined = 0
    with scratch_workspace(model=model) as workspace:
        for item in QUESTIONS:
            answer = workspace.ask(item["question"])
            verdict = is_right(answer.rows, workspace.query(item["sql"]).rows, item.get("any_rows", False))
            right += verdict
            print(f"{'right' if verdict else 'WRONG'}  {item['question']}\n    {answer.sql}")
            print(f"    {answer.answer or answer.reason} {answer.warnings or ''}", flush=True)
        for question in UNANSWERABLE:
            answer = workspace.ask(question)
            declined += answer.status == "no_answer"
            print(
                f"{answer.status}  {question}\n    {answer.reason or answer.sql} {answer.warnings or ''}",
                flush=True,
            )
    print(f"{model}: {share(right, len(QUESTIONS))} right")
    print(f"{model}: {share(declined, len(UNANSWERABLE))} unanswerable questions got no answer")


if __name__ == "__main__":
    main()
