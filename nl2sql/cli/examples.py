"""`nl2sql examples`."""

import hashlib
import sys
from pathlib import Path
from typing import Any

import click

from nl2sql.cli import views
from nl2sql.cli.editor import edit_draft
from nl2sql.cli.options import check_option, common_options, intake_options, open_workspace, tag_filter
from nl2sql.cli.suggest import suggest
from nl2sql.cli.terminal import notice, print_json, print_result, print_table, say, warn
from nl2sql.cli.upkeep import gaps, impact, rename
from nl2sql.cli.usage import mention_usage, usage
from nl2sql.files import MEGABYTE, read_bytes
from nl2sql.words import counted, one_line


@click.group()
def examples() -> None:
    """Look after the stored examples."""


for command in (suggest, usage, impact, gaps, rename):
    examples.add_command(command)


@examples.command("list")
@tag_filter
@common_options
def list_examples(tags: tuple[str, ...], as_json: bool) -> None:
    """List your examples."""
    found = open_workspace().examples(tags=tags)
    if as_json:
        print_json(found)
    elif found:
        rows = [
            (e.id, one_line(e.question), ", ".join(["(pinned)", *e.tags] if e.pinned else e.tags))
            for e in found
        ]
        print_table(["id", "question", "tags"], rows)
        for warning in (warning for example in found for warning in example.warnings):
            warn(warning, err=False)
    else:
        notice("No example has such a tag." if tags else "No examples yet. `nl2sql add` stores one.")


@examples.command()
@click.argument("example_id", metavar="ID")
@common_options
def show(example_id: str, as_json: bool) -> None:
    """Print an example's trace."""
    example = open_workspace().example(example_id)
    print_result(as_json, example, example.text.rstrip())
    for warning in [] if as_json else example.warnings:
        warn(warning)  # Apart from the trace, which may be going to a file.


@examples.command()
@click.argument("example_id", metavar="ID")
@check_option
@common_options
def edit(example_id: str, check: bool, as_json: bool) -> None:
    """Change an example in your editor. It is checked before it is saved."""
    workspace = open_workspace()
    file = workspace.example_file(example_id)
    before = read_bytes(file, 10 * MEGABYTE)
    # Named after the text that it began from, so that an old draft never undoes a later change.
    draft = workspace.draft_file(f"{file.stem}.{hashlib.sha256(before).hexdigest()[:6]}")
    edited = edit_draft(
        draft,
        before,
        lambda text: workspace.edit_example(file, before, text, str(draft), check=check),
        "Run this command again to go on with it.",
    )
    if as_json:
        print_json(edited)
    elif edited:
        views.print_added(edited)
    if edited:
        mention_usage(workspace, edited.id)


@examples.command()
@click.argument("example_ids", metavar="ID...", nargs=-1, required=True)
@common_options
def rm(example_ids: tuple[str, ...], as_json: bool) -> None:
    """Delete examples. Runs that used them keep their text."""
    workspace = open_workspace()
    workspace.remove_examples(*example_ids)
    print_result(as_json, {"removed": example_ids}, f"Removed {', '.join(example_ids)}.")
    for example_id in example_ids:
        mention_usage(workspace, example_id.removesuffix(".txt"))


@examples.command("import")
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@click.option("--skip-invalid", is_flag=True, help="Store the good rows even if some are bad.")
@click.option("--dry-run", is_flag=True, help="Check everything and store nothing.")
@intake_options
@common_options
def import_(files: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Add many examples, all or none.

    Reads JSON Lines, JSON, YAML, CSV, TSV and workbooks with a question and its sql in each record, and the
    files of Vanna, Dataherald, WrenAI and reason-act-sqlite-py.
    """
    report = open_workspace().import_examples(*files, **options)
    if as_json:
        print_json(report)
    else:
        views.print_report(report)


@examples.command()
@click.argument("file", required=False, default="-")
@click.option(
    "--format",
    "file_format",
    type=click.Choice(["jsonl", "json", "yaml", "csv", "tsv", "xlsx"], case_sensitive=False),
    help="By default FILE's ending decides, or else it is jsonl.",
)
@tag_filter
@common_options
def export(file: str, file_format: str | None, tags: tuple[str, ...], as_json: bool) -> None:
    """Write your examples to FILE, or to standard output."""
    workspace, path = open_workspace(), Path(file)
    file_format = file_format or path.suffix[1:].lower() or ("json" if as_json else "jsonl")
    data = workspace.export_examples(file_format, tags=tags)
    if file != "-":
        views.write_output(workspace, path, data)
        count = len(workspace.examples(tags=tags))
        print_result(
            as_json, {"file": file, "examples": count}, f"Wrote {counted(count, 'example')} to {file}."
        )
    elif not sys.stdout.isatty():
        workspace.note_output(sys.stdout)
        click.echo(data, nl=False)
    elif file_format == "xlsx":
        raise click.UsageError("Give a FILE to write the workbook to.")
    else:
        say(data.decode("utf-8-sig").rstrip())


@examples.command()
@common_options
def check(as_json: bool) -> None:
    """Run every example again. Exits 1 if any is broken, empty or in conflict."""
    findings = open_workspace().check_examples()
    if as_json:
        print_json(findings)
    else:
        views.print_problems(findings)
    if any(finding.is_failure for finding in findings):
        raise SystemExit(1)


@examples.command()
@common_options
def reindex(as_json: bool) -> None:
    """Build the index again from traces/ and the database."""
    workspace = open_workspace()
    workspace.reindex()
    count = len(workspace.examples())
    print_result(as_json, {"examples": count}, f"Indexed {counted(count, 'example')}.")
