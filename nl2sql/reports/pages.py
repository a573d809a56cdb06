"""HTML pages. Each is one file that loads nothing and runs nothing."""

import jinja2

from nl2sql.evaluation.report import Report
from nl2sql.reports import confidence_text, run_text, tables
from nl2sql.runlog.record import Run
from nl2sql.words import counted


def evaluation_page(report: Report) -> bytes:
    return _render("evaluation.html", report=report, tables=tables)


def audit_page(run: Run) -> bytes:
    return _render("audit.html", run=run, run_text=run_text, confidence_text=confidence_text)


def _render(template: str, **variables: object) -> bytes:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("nl2sql.reports", "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template(template).render(variables, counted=counted).encode(errors="replace")
