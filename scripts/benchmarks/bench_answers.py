"""Whether a change to the code changes an answer. A fixed set of questions is asked from recorded replies."""

import json
import random
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import click

import nl2sql
from bench_postgres import copy_of
from benchmark import benchmark_folders, read_jsonl, scratch_workspace, stocked_workspace
from benchmark_notes import help_text
from nl2sql.engines.opening import open_engine
from nl2sql.evaluation.rows import holds_rows
from recording import recording_of, replaying
from scratch_postgres import scratch_server

# How many questions each of a source's databases gives, which makes 60.
SAMPLED = {"geography": 8, "spider": 2, "bird": 3, "defog": 3, "newsroom": 3}
# On a busy machine a time limit would change answers.
PATIENT = {"max_seconds": 3600}
DEMO_QUESTIONS = [
    "Which team has the most job experiences?",
    "What are the top three games by favourites?",
    "What is the average age of users, leaving out profiles that give none?",
    "How many full time jobs pay more than 500?",
    "Which genre has the most game passes?",
    "How many jobs were posted last year?",
    "How many spaceships are there?",
    "How many users are there?",
]
HIDING = """
tables:
  job_experience: {hidden: true}
  users: {columns: {creatorDescription: {hidden: true}, joined: {name: signed_up}}}
  games: {columns: {visit_count: {expression: "CAST(REPLACE(visits, ',', '') AS INTEGER)"}}}
"""
QUESTIONS_WITH_HIDING = [
    "Which user signed up first?",
    "Which game has the lowest visit count?",
    "Show the profile text of the verified users.",
]


def answer(workspace: nl2sql.Workspace, question: str, **options: object) -> dict:
    """All of a run that a reader or the model would notice."""
    run = workspace.audit(workspace.ask(question, **options).run_id)
    if run.status == "failed":
        raise click.ClickException(run.reason)
    facts = {"status", "reason", "answer", "sql", "sql_source", "result_sha256", "warnings", "support"}
    facts |= {"supported_by", "first_examples", "dropped_examples", "given_tables", "steps"}
    facts |= {"headline", "explanation", "labels", "alternatives", "confidence_band", "doubt"}
    return run.model_dump(include=facts) | {"prompt": [part.text for part in run.prompt]}


def scored(
    workspace: nl2sql.Workspace, item: dict, gold: nl2sql.Workspace | None = None, **options: object
) -> dict:
    """An answer is right if it holds the rows of one of the gold queries, perhaps among other columns."""
    facts, gold = answer(workspace, item["question"], **options), gold or workspace
    queries = map(gold.schema().as_meant, [item["sql"], *item.get("sql_alternatives", [])])
    wanted = (gold._parts.actions.query(sql).rows for sql in queries)
    rows = workspace.audit().rows
    return facts | {"right": bool(facts["sql"]) and any(holds_rows(one, rows, False) for one in wanted)}


def sample(folder: Path, count: int, seed: int = 1) -> list[dict]:
    return random.Random(seed).sample(read_jsonl(folder / "dev.jsonl"), count)


def on_the_demo(model: str) -> Iterator[tuple[str, dict]]:
    with scratch_workspace(model=model, **PATIENT) as workspace:
        for question in DEMO_QUESTIONS:
            yield question, answer(workspace, question)
        (workspace.root / "help.yaml").write_text(HIDING)
        for question in QUESTIONS_WITH_HIDING:
            yield f"With hiding: {question}", answer(workspace, question)


def on_benchmarks(data: Path, model: str) -> Iterator[tuple[str, dict]]:
    for source, count in SAMPLED.items():
        for folder in benchmark_folders(data / source):
            with stocked_workspace(folder, model=model, **PATIENT) as workspace:
                (workspace.root / "help.yaml").write_text(help_text(folder), "utf-8")
                for item in sample(folder, count):
                    yield item["id"], scored(workspace, item)


def on_geography(folder: Path, model: str) -> Iterator[tuple[str, dict]]:
    """The built-in examples lead a model to work in steps. Then the same data is asked on PostgreSQL."""
    with scratch_workspace(folder / "geography.sqlite", model=model, **PATIENT) as workspace:
        for item in sample(folder, 3, seed=2):
            yield f"In steps: {item['id']}", scored(workspace, item, retrieval="static")
    with (
        closing(open_engine(str(folder / "geography.sqlite"))) as sqlite,
        scratch_workspace(folder / "geography.sqlite") as gold,
        scratch_server() as server,
        copy_of(sqlite, server.address()) as address,
        scratch_workspace(address, model=model, **PATIENT) as workspace,
    ):
        for item in sample(folder, 3, seed=3):
            yield f"PostgreSQL, no examples: {item['id']}", scored(workspace, item, gold)
        workspace.import_examples(folder / "examples.jsonl", skip_invalid=True)
        for item in sample(folder, 4, seed=4):
            yield f"PostgreSQL: {item['id']}", scored(workspace, item, gold)


def differences(before: dict[str, dict], after: dict[str, dict]) -> dict[str, list[str]]:
    """For each question whose answer has changed, the keys that differ."""
    changed = {
        name: [key for key, value in facts.items() if before.get(name, {}).get(key, ...) != value]
        for name, facts in after.items()
    }
    return {name: keys for name, keys in changed.items() if keys}


@click.command()
@click.argument("output", type=click.Path(dir_okay=False, path_type=Path))
@click.option(
    "--data", type=click.Path(exists=True, path_type=Path), help="Without it, only the demo is asked."
)
@click.option("--against", type=click.File(), help="An earlier OUTPUT. Exits 1 if an answer differs.")
@click.option("--model", default="smol-1.7b")
@click.option("--recording", "path", type=click.Path(path_type=Path), help="Default: the model's own.")
def main(output: Path, data: Path | None, against, model: str, path: Path | None) -> None:
    """Write each question's prompt, steps, SQL, warnings and support to OUTPUT, as JSON."""
    before, answers = json.load(against) if against else None, {}
    with replaying(path or recording_of(model)) as recording:
        groups = [on_the_demo(model)]
        if data:
            groups += [
                on_benchmarks(data.absolute(), model),
                on_geography(data.absolute() / "geography", model),
            ]
        for name, facts in (pair for group in groups for pair in group):
            answers[name] = facts
            output.write_text(
                json.dumps(answers, indent=1, ensure_ascii=False, sort_keys=True) + "\n", "utf-8"
            )
    print(f"{len(answers)} questions. {recording}")
    if verdicts := [facts["right"] for facts in answers.values() if "right" in facts]:
        print(f"Of the {len(verdicts)} with a gold query, {sum(verdicts)} are right.")
    if before is not None:
        changed = differences(before, answers)
        for name, keys in changed.items():
            print(f"{name}: {', '.join(keys)}")
        print(f"{len(changed)} answers differ.")
        raise SystemExit(bool(changed))


if __name__ == "__main__":
    main()
