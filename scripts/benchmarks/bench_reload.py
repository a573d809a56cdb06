"""The time and memory of `reload`, with its comparison of rows and of kept answers."""

import json
import tempfile
from collections.abc import Iterator
from pathlib import Path

import click

import nl2sql
from bench_sheets import measured, payments, save_text, shown

EVERY = 100


def revised(count: int, payee: str = "Payee") -> Iterator[list]:
    """Of each hundred rows, one is dropped and one has a new town and amount."""
    rows = payments(count)
    yield [payee if header == "Payee" else header for header in next(rows)]
    for number, row in enumerate(rows):
        if number % EVERY == 1:
            row[2], row[5] = "New Town", "$1.00"
        if number % EVERY:
            yield row


def timed(label: str, folder: str, *arguments: object) -> dict:
    """Run a command as a new process, and give its JSON."""
    output, figures = measured("-C", folder, *arguments, "--json")
    print(f"  {label}: {shown(figures)}")
    return json.loads(output)


def mark_right(folder: str, count: int) -> None:
    with nl2sql.open(folder) as workspace:
        for number in range(count):
            answer = workspace.query(f"SELECT sum(amount) FROM payments WHERE id >= {-number}")
            workspace.mark_run(answer.run_id, "right")


@click.command()
@click.argument("counts", type=int, nargs=-1)
@click.option("--marked", default=5, help="How many different answers are marked right.")
def main(counts: tuple[int, ...], marked: int) -> None:
    """Time `reload` on 100,000 and 1,000,000 rows, or on COUNTS. `init` shows what the load alone takes."""
    for count in counts or (100_000, 1_000_000):
        print(f"{count:,} rows")
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "payments.csv")
            save_text(payments(count), path)
            timed("init", folder, "init", path)
            mark_right(folder, marked)

            found = timed("reload, nothing changed", folder, "reload")
            assert found["changed_tables"] == found["changed_answers"] == []

            save_text(revised(count), path)
            found = timed("reload, 2% of rows changed", folder, "reload")
            [table], dropped, edited = found["changed_tables"], *(len(range(n, count, EVERY)) for n in (0, 1))
            assert (table["rows_added"], table["rows_removed"]) == (edited, edited + dropped)
            assert table["new_values"][0]["values"] == {"New Town": edited}
            assert len(found["changed_answers"]) == marked

            save_text(revised(count, "Paid to"), path)
            [table] = timed("reload, a header renamed", folder, "reload")["changed_tables"]
            assert [column["new_name"] for column in table["columns"]] == ["paid_to"]


if __name__ == "__main__":
    main()
