"""How often an answer has the same set of rows as the gold query."""

import statistics
from collections import Counter
from pathlib import Path
from typing import TextIO

import click

from benchmark import read_jsonl, share, stocked_workspace
from nl2sql.databases.base import column_names
from nl2sql.sql import single_quote_strings


@click.command()
@click.argument("folder", type=click.Path(exists=True, path_type=Path))
@click.option("--model", required=True)
@click.option("--limit", default=60, show_default=True, help="Ask this many questions, from the first.")
@click.option("--runs", type=click.File("w"), help="Write each run's whole record here, as JSON Lines.")
def main(folder: Path, model: str, limit: int, runs: TextIO | None) -> None:
    """FOLDER holds a .sqlite file, dev.jsonl and perhaps examples.jsonl."""
    questions = read_jsonl(folder / "dev.jsonl")[:limit]
    counts, seconds = Counter(), []
    with stocked_workspace(folder, model=model, max_rows=1_000_000) as workspace:
        for item in questions:
            gold = workspace.query(single_quote_strings(item["sql"], column_names(workspace.database)))
            answer = workspace.ask(item["question"])
            right = answer.status == "answered" and set(map(tuple, answer.rows)) == set(map(tuple, gold.rows))
            counts.update([right, (answer.support, right), answer.status])
            seconds.append(answer.usage.seconds)
            print(f"{'right' if right else 'WRONG'} {seconds[-1]:5.1f} s  {item['question']}", flush=True)
            if not right:
                print(f"    gold: {item['sql']}\n    ours: {answer.sql or answer.reason}", flush=True)
            if runs:
                print(workspace.audit(answer.run_id).model_dump_json(), file=runs, flush=True)
    print(f"{model}: {share(counts[True], len(questions))} right; {counts['answered']} answered")
    print(f"supported: {counts['supported', True]} right, {counts['supported', False]} wrong")
    print(f"median {statistics.median(seconds):.1f} s a question")


if __name__ == "__main__":
    main()
