"""Questions that need a look-up, each with a related trace stored: with its steps, or cut to a bare pair."""

import json
from pathlib import Path
from statistics import mean

import click

import nl2sql
from benchmark import data_files, read_jsonl, scratch_workspace, share
from nl2sql.evaluation.rows import holds_rows
from nl2sql.trace import write_trace
from nl2sql.trace_file import read_traces
from recording import recording_of, replaying

LOOKUPS = Path(__file__).with_name("lookups")
# The loop was tuned on the first set's misses. The second was asked only afterwards.
SETS = {
    "tuning": ["bird/student_club", "chinook", "newsroom/nfl_suspensions"],
    "fresh": ["defog/broker", "bird/superhero", "newsroom/donations"],
}
ORDINARY = 12


def stock(workspace: nl2sql.Workspace, name: str, form: str, observations: bool) -> None:
    for located in read_traces((LOOKUPS / f"{name}.txt").read_text("utf-8"), name):
        trace = located.trace
        if form == "pairs":
            trace.steps = trace.steps[-1:]
        for step in trace.steps if form != "steps" else []:
            step.thought = ""
        workspace.add_traces([(write_trace(trace), name, name)], [], False, observations=observations)


def first_of(folder: Path) -> list[dict]:
    return read_jsonl(folder / "dev.jsonl")[:ORDINARY] if (folder / "dev.jsonl").exists() else []


def ask(workspace: nl2sql.Workspace, item: dict) -> dict:
    run = workspace.audit(workspace.ask(item["question"]).run_id)
    gold = workspace.query(item["sql"], log=False).rows
    return item | {
        "right": run.status == "answered" and holds_rows(gold, run.rows, ordered=False),
        "warnings": run.warnings,
        "findings": [finding.code for finding in run.findings],
        "reason": run.reason,
        "examples": [(example.question, example.similarity) for example in run.examples],
        "led": [step.input for step in run.steps if step.source == "example"],
        "replies": [reply.text for reply in run.replies],
        "answer": run.sql,
        "read": run.usage.evaluated_tokens,
        "written": run.usage.generated_tokens,
    }


@click.command()
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@click.argument("output", type=click.File("w", "utf-8"))
@click.option("--form", type=click.Choice(["steps", "no-thoughts", "pairs"]), default="steps")
@click.option("--observations", is_flag=True, help="Store the traces with their observations.")
@click.option("--set", "chosen", type=click.Choice(list(SETS)), default="tuning")
@click.option("--ordinary", is_flag=True, help="Ask the first of each database's dev.jsonl instead.")
@click.option("--model", default="smol-1.7b")
def main(data: Path, output, form: str, observations: bool, chosen: str, ordinary: bool, model: str) -> None:
    """Write each question's replies and verdict to OUTPUT, as JSON Lines."""
    results = []
    with replaying(recording_of(model)):
        for folder in SETS[chosen]:
            name = Path(folder).name
            with scratch_workspace(
                data_files(data.absolute() / folder), model=model, max_seconds=3600
            ) as workspace:
                stock(workspace, name, form, observations)
                for item in first_of(data / folder) if ordinary else read_jsonl(LOOKUPS / f"{name}.jsonl"):
                    results.append(ask(workspace, item))
                    print(json.dumps(results[-1], ensure_ascii=False), file=output, flush=True)
    wrong = [result for result in results if not result["right"]]
    unwarned = sum(bool(result["answer"]) and not result["warnings"] for result in wrong)
    print(f"Right: {share(len(results) - len(wrong), len(results))}. Wrong with no warning: {unwarned}.")
    read, written = (mean(result[kind] for result in results) for kind in ("read", "written"))
    print(f"Mean tokens: {read:.0f} read, {written:.0f} written.")


if __name__ == "__main__":
    main()
