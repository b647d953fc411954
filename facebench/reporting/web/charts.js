// Elements and charts. Text only ever enters the page as text nodes.
"use strict";

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

function html(tag, attributes = {}, ...children) {
  return filled(document.createElement(tag), attributes, children);
}

function svg(tag, attributes = {}, ...children) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

// Round values from 0 to the limit.
function ticks(limit) {
  const power = 10 ** Math.floor(Math.log10(limit / 5));
  const step = power * [1, 2, 5, 10].find((factor) => limit / (power * factor) <= 7);
  const count = Math.floor(limit / step + 1e-9) + 1;
  return Array.from({ length: count }, (_, index) => +(index * step).toPrecision(6));
}

// Each line has a label, a colour and [x, y] points. Further lines of one colour are dashed.
function drawChart(chart, lines, axes, dashes) {
  const [width, height, left, right, top, bottom] = [420, 320, 44, 410, 8, 282];
  const x = (value) => left + ((right - left) * value) / axes.xLimit;
  const y = (value) => bottom - ((bottom - top) * Math.min(value, axes.yLimit)) / axes.yLimit;
  const text = (at, anchor, words) => svg("text", { ...at, "text-anchor": anchor }, words);
  const parts = [
    text({ x: (left + right) / 2, y: height - 4 }, "middle", axes.xLabel),
    text({ transform: `translate(12 ${bottom / 2}) rotate(-90)` }, "middle", axes.yLabel),
  ];
  for (const tick of ticks(axes.xLimit)) {
    parts.push(svg("path", { d: `M${x(tick)} ${top}V${bottom}`, stroke: "#e6e6e6" }));
    parts.push(text({ x: x(tick), y: bottom + 15 }, "middle", tick));
  }
  for (const tick of ticks(axes.yLimit)) {
    parts.push(svg("path", { d: `M${left} ${y(tick)}H${right}`, stroke: "#e6e6e6" }));
    parts.push(text({ x: left - 5, y: y(tick) + 4 }, "end", tick));
  }
  parts.push(svg("path", { d: `M${left} ${top}V${bottom}H${right}`, stroke: "#333", fill: "none" }));

  const used = new Map();
  const legend = [];
  lines.forEach((line, index) => {
    const earlier = used.get(line.color) ?? 0;
    used.set(line.color, earlier + 1);
    const dash = dashes[earlier % dashes.length].map((length) => 2 * length).join(" ");
    const pen = { stroke: line.color, "stroke-width": 1.7, "stroke-dasharray": dash, fill: "none" };
    const points = line.points.map(([across, up]) => `${x(across)},${y(up)}`).join(" ");
    parts.push(svg("polyline", { ...pen, points }, svg("title", {}, line.label)));
    const level = axes.legendOnTop ? top + 14 * (index + 1) : bottom - 14 * (lines.length - index) + 4;
    legend.push(svg("path", { ...pen, d: `M${right - 28} ${level - 4}h22` }));
    legend.push(text({ x: right - 33, y: level }, "end", line.label));
  });
  chart.setAttribute("viewBox", `0 0 ${width} ${height}`);
  chart.replaceChildren(...parts, ...legend);
}

// A mean shape whose points run from pale yellow at the error `low` to dark blue at `high`.
function errorMap(row, low, high) {
  const dots = row.shape.map(([cx, cy], index) => {
    const error = row.errors[index];
    const share = (error - low) / (high - low || 1);
    const fill = error === null ? "#ddd" : `hsl(${50 + 200 * share} 70% ${62 - 40 * share}%)`;
    return svg("circle", { cx, cy, r: 0.022, fill }, svg("title", {}, `point ${index}: ${error}`));
  });
  const picture = svg("svg", { viewBox: "-0.1 -0.1 1.2 1.2" }, ...dots);
  return html("figure", {}, picture, html("figcaption", {}, row.label));
}
