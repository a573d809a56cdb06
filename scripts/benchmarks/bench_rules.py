"""What each rule about a question's words is worth. Recorded questions are asked again without it."""

import tempfile
from collections import Counter, defaultdict
from pathlib import Path
from unittest import mock

import click

import nl2sql
from bench_accuracy import SOURCES, tuning_questions
from benchmark import benchmark_folders, prepare, read_jsonl
from nl2sql.checks.question_words import wording_hints
from nl2sql.evaluation.rows import holds_rows, same_set
from nl2sql.sql.syntax import is_ordered
from nl2sql.trace import QUERY, Step
from recording import recording_of, replaying


def ask(workspace: nl2sql.Workspace, item: dict, source: str, without: str = "") -> tuple[bool, set[str]]:
    """Whether the answer is right, and the rules that may have had a part in it."""
    fired = set()

    def other_rules(*given):
        found = [finding for finding in wording_hints(*given) if finding.code != without]
        fired.update(finding.code for finding in found)
        return found

    with mock.patch("nl2sql.checks.suite.wording_hints", other_rules):
        run = workspace.audit(workspace.ask(item["question"]).run_id)
    if not run.written_sql:
        return False, fired
    parts = workspace._parts
    gold_sql = parts.actions.as_meant(Step(action=QUERY, input=item["sql"]))  # It may double-quote a text.
    gold, rows = (parts.database.query(sql, 100_000).rows for sql in (gold_sql, run.written_sql))
    is_right = (
        holds_rows(gold, rows, is_ordered(item["sql"])) if source == "newsroom" else same_set(gold, rows)
    )
    return is_right, fired if len(run.replies) > 1 else set()


@click.command()
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@click.option("--model", default="smol-1.7b")
@click.option("--source", "sources", multiple=True, type=click.Choice(SOURCES), help="Default: all.")
def main(data: Path, model: str, sources: list[str]) -> None:
    """Of the newsroom's questions, only those that changes are tuned on are asked."""
    counts = defaultdict(Counter)
    with replaying(recording_of(model)) as recording, tempfile.TemporaryDirectory() as work:
        for source in sources or SOURCES:
            for folder in benchmark_folders(data.absolute() / source):
                is_split = source == "newsroom"
                if not (
                    items := tuning_questions(folder, source)
                    if is_split
                    else read_jsonl(folder / "dev.jsonl")
                ):
                    continue
                prepare(folder, root := Path(work, folder.name), examples=True)
                with nl2sql.open(root, model=model) as workspace:
                    for item in items:
                        is_right, fired = ask(workspace, item, source)
                        for rule in fired:
                            counts[rule][is_right, ask(workspace, item, source, without=rule)[0]] += 1
    for rule, count in sorted(counts.items()):
        print(f"{rule}: fired on {count.total()}, saved {count[True, False]}, cost {count[False, True]}")
    print(recording)


if __name__ == "__main__":
    main()
