"""An evaluation as one HTML page that loads nothing and runs nothing."""

import jinja2

from nl2sql.evaluation.report import Report
from nl2sql.reports import tables
from nl2sql.words import counted


def evaluation_page(report: Report) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("nl2sql.reports", "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("evaluation.html").render(report=report, tables=tables, counted=counted)
