"""Whether one kept correction carries over to loose rewordings, and leaves another question alone."""

import shutil
from contextlib import nullcontext
from pathlib import Path

import click

import nl2sql
from benchmark import TEACHING, gives_gold, rate, read_jsonl, workspace_named
from nl2sql.examples.lessons import lesson_in
from recording import recording_of, replaying
from scripted_user import moves_to_gold


def teach(workspace: nl2sql.Workspace, case: dict) -> str:
    """From the case's wrong query to its right rows: in words, and then by edits if need be."""
    wrong = workspace.run_query(case["wrong_sql"], log=True)
    wrong.question = case["question"]
    answer, how = workspace.corrector(wrong).correct(case["correction"], None, [], None), "words"
    if not gives_gold(workspace, answer.sql, case):
        moves = moves_to_gold(workspace, answer, case)
        how = "edits" if moves else "a query"
        for move in moves or [{"text": case["sql"]}]:
            answer = workspace.correct(answer.run_id, **move)
    workspace.add(run=answer.run_id)
    return how


@click.command()
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@click.argument("work", type=click.Path(path_type=Path))
@click.option("--model", default="smol-1.7b")
@click.option("--cases", "file", default="lessons.jsonl", help="Or more_lessons.jsonl.")
@click.option("--untaught", is_flag=True, help="Ask the same questions with nothing taught.")
@click.option("--replay", is_flag=True, help="Use recorded replies, and record new ones.")
@click.option("--verbose", is_flag=True, help="Print each lesson and answer.")
def main(data: Path, work: Path, model: str, file: str, **flags: bool) -> None:
    """DATA holds the benchmark folders. Each case gets a fresh workspace in WORK."""
    later, unrelated, ways, offered = [], [], [], 0
    cases = read_jsonl(TEACHING / file)
    with replaying(recording_of(model)) if flags["replay"] else nullcontext():
        for case in cases:
            shutil.rmtree(folder := work.absolute() / case["id"], ignore_errors=True)
            with workspace_named(data.absolute(), case["data"], folder, model=model) as workspace:
                ways += [] if flags["untaught"] else [teach(workspace, case)]
                if flags["verbose"]:
                    print(case["id"], ways[-1:], *map(lesson_in, workspace.examples()))
                for item in [*case["later"], case["unrelated"]]:
                    answer = workspace.ask(item["question"])
                    right = gives_gold(workspace, answer.sql, item)
                    (unrelated if item is case["unrelated"] else later).append(right)
                    is_offered = any(gives_gold(workspace, one.sql, item) for one in answer.alternatives)
                    offered += is_offered and not right and item is not case["unrelated"]
                    if flags["verbose"]:
                        print("", right, item["question"], answer.sql or answer.reason, sep="\t", flush=True)
    print(f"later questions: {rate(later)}; wrong, but with it offered: {offered}")
    print(f"unrelated questions: {rate(unrelated)}; taught by", {way: ways.count(way) for way in set(ways)})


if __name__ == "__main__":
    main()
