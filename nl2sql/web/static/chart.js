// Drawing the chart that the server chose. Its scale always includes zero, so lengths can be compared.

import { el } from "./dom.js";

const percent = (share) => `${100 * share}%`;

function amount(value) {
  const digits =
    Math.abs(Number(value)) < 100 ? { maximumSignificantDigits: 3 } : { maximumFractionDigits: 1 };
  return value.toLocaleString("en", digits);
}

export function chartView(chart) {
  const values = chart.points.map((point) => Number(point.value));
  const [low, high] = [Math.min(0, ...values), Math.max(0, ...values)];
  const scale = (value) => (Number(value) - low) / (high - low);
  const drawing = chart.kind === "bars" ? bars(chart.points, scale) : line(chart.points, scale, low, high);
  const caption = `${chart.measure} by ${chart.label}`;
  drawing.role = "img";
  drawing.ariaLabel = `A chart of ${caption}. The table below has the same values.`;
  return el("figure", el("figcaption.note", caption), drawing);
}

function bars(points, scale) {
  const rows = points.map(({ label, value, text }) => {
    const bar = el("div");
    bar.style.marginLeft = percent(Math.min(scale(0), scale(value)));
    bar.style.width = percent(Math.abs(scale(value) - scale(0)));
    return [el("span.name", { title: label }, label), el("div.track", bar), el("span.number", text)];
  });
  return el("div.bars", rows);
}

function svg(name, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) node.setAttribute(key, value);
  node.append(...children);
  return node;
}

function line(points, scale, low, high) {
  const [first, last] = [points[0], points.at(-1)];
  const x = (point) => percent((point.day - first.day) / (last.day - first.day));
  const y = (value) => percent(1 - scale(value));
  // Points are not joined across a missing period, of which the data says nothing.
  const gaps = points.slice(1).map((point, n) => point.day - points[n].day);
  const widest = 1.5 * Math.min(...gaps);
  const joins = points.slice(1).flatMap((to, n) => {
    const from = points[n];
    return gaps[n] > widest
      ? []
      : svg("line", { x1: x(from), y1: y(from.value), x2: x(to), y2: y(to.value) });
  });
  const dots = points.map((point) => {
    const title = svg("title", {}, `${point.label}: ${point.text}`);
    return svg("circle", { cx: x(point), cy: y(point.value), r: points.length > 60 ? 2 : 4 }, title);
  });
  const levels = [...new Set([high, 0, low])].map((level) =>
    svg("line", { class: "level", x1: 0, x2: "100%", y1: y(level), y2: y(level) }),
  );
  return el(
    "div.line",
    el("div.levels", el("span", amount(high)), el("span", amount(low))),
    svg("svg", {}, ...levels, ...joins, ...dots),
    el("div.dates", el("span", first.label), el("span", last.label)),
  );
}
