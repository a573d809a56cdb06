// Drawing the shapes that the server laid out. The style sheet shows the drawing that suits the screen.

import { download, withQuery } from "./api.js";
import { kept, reporting, textBox } from "./controls.js";
import { el, field, outlet } from "./dom.js";

function svg(name, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) node.setAttribute(key, value);
  node.append(...children.filter(Boolean));
  return node;
}

export function chartView(chart, runId) {
  const title = kept(`chart ${runId}`, textBox({ maxlength: 200 }), chart.title);
  const said = outlet();
  const path = () => withQuery(`/runs/${runId}/chart.svg`, { title: title.value });
  const onsubmit = reporting(said, () => download(path(), `${runId}-chart.svg`));
  const form = el(
    "form.fields",
    { onsubmit },
    field("Its title, to publish", title),
    el("button.plain", "Download the chart"),
  );
  const label = `A chart: ${chart.title}. The table below has the same values.`;
  const drawings = ["wide", "narrow"].map((size) => {
    const { width, height, shapes } = chart[size];
    const drawn = shapes.map(({ tag, attributes, text, tip }) =>
      svg(tag, attributes, text, tip && svg("title", {}, tip)),
    );
    return svg(
      "svg",
      { class: size, viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": label },
      ...drawn,
    );
  });
  return el("figure", el("figcaption", chart.title), drawings, form, said);
}
