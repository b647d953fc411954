// The leaderboard. A view holds the results of one protocol; page.py describes its fields.
const data = JSON.parse(document.getElementById("data").textContent);
const find = (selector) => document.querySelector(selector);
const CHOICES = ["test", "subset", "normalizer"];

let view = data.views[data.start];
let sorting = { title: "NME", sign: 1 };
const switched = new Map(); // The curves that the reader has turned on or off, by label.

const number = (value) => (value == null ? "\u2013" : value.toFixed(2));
const signed = (value) => (value > 0 ? "+" : "") + number(value);
const allRows = () => [...view.ranked, ...view.further];
const isOn = (row) => switched.get(row.label) ?? view.ranked.slice(0, data.shown).includes(row);

// Each choice narrows the next, which keeps its value where it still can.
function choose(wanted) {
  let views = data.views;
  for (const choice of CHOICES) {
    const options = [...new Set(views.map((each) => each[choice]))];
    const value = options.includes(wanted[choice]) ? wanted[choice] : options[0];
    const select = find("#choices").elements[choice];
    select.replaceChildren(...options.map((text) => new Option(text, text, false, text === value)));
    views = views.filter((each) => each[choice] === value);
  }
  view = views[0];
  showLeaderboard();
  showCurves();
  showDetails();
}

function fillTable(table, headings, rows) {
  const body = html("tbody", {}, ...rows.map((cells) => html("tr", {}, ...cells)));
  table.replaceChildren(html("thead", {}, html("tr", {}, ...headings)), body);
}

// The remarks that hold for every row, and a letter for each of the others.
function remarks() {
  const rows = allRows();
  const all = [...new Set(rows.flatMap((row) => row.remarks))];
  const shared = all.filter((remark) => rows.every((row) => row.remarks.includes(remark)));
  const others = all.filter((remark) => !shared.includes(remark));
  return { shared, letters: new Map(others.map((remark, index) => [remark, (index + 10).toString(36)])) };
}

function resultCells(row, letters) {
  const box = html("input", { type: "checkbox", style: `accent-color: ${row.color}` });
  box.checked = isOn(row);
  box.onchange = () => {
    switched.set(row.label, box.checked);
    showCurves();
  };
  const marks = row.remarks.map((remark) => letters.get(remark)).filter(Boolean).join(",");
  const label = html("label", {}, box, row.label, html("sup", {}, marks));
  const figures = row.figures.map(([mean]) => html("td", {}, number(mean)));
  return [html("td", { class: "text" }, label), ...figures];
}

function sortingHeading(title) {
  const button = html("button", {}, title);
  const firstSign = /^(AUC@|found$)/.test(title) ? -1 : 1;
  button.onclick = () => {
    sorting = { title, sign: sorting.title === title ? -sorting.sign : firstSign };
    showLeaderboard();
  };
  const heading = html("th", title === "Method" ? { class: "text" } : {}, button);
  if (sorting.title === title) {
    heading.setAttribute("aria-sort", sorting.sign > 0 ? "ascending" : "descending");
  }
  return heading;
}

function compareRows(first, second) {
  if (sorting.title === "Method") return sorting.sign * first.label.localeCompare(second.label);
  const column = Math.max(0, view.titles.indexOf(sorting.title));
  const [a, b] = [first.figures[column][0], second.figures[column][0]];
  return a === null || b === null ? (a === null) - (b === null) : sorting.sign * (a - b);
}

function showLeaderboard() {
  const { shared, letters } = remarks();
  const rows = [...view.ranked].sort(compareRows).map((row) => resultCells(row, letters));
  fillTable(find("#leaderboard"), ["Method", ...view.titles].map(sortingHeading), rows);
  const legend = [...letters].flatMap(([remark, letter]) => [" ", html("sup", {}, letter), `${remark}.`]);
  const protocol = [view.protocol, ...shared].join("; ");
  find("#caption").replaceChildren(`In per cent, as the mean over seeds: ${protocol}.`, ...legend);

  // These are not sortable, so that the test set never ranks one method's settings.
  const headings = [...view.titles, "Validation NME"].map((title) => html("th", {}, title));
  const further = view.further.map((row) => [...resultCells(row, letters), html("td", {}, number(row.validation))]);
  fillTable(find("#further table"), [html("th", { class: "text" }, "Method"), ...headings], further);
  find("#further").hidden = !further.length;
}

function showCurves() {
  const rows = allRows().filter(isOn);
  const curves = rows.map((row) => ({
    ...row,
    points: row.curve.map((share, index) => [(index * view.limit) / (row.curve.length - 1), share / 10]),
  }));
  const axes = { xLabel: "NME (%)", yLabel: "Faces within this error (%)", xLimit: view.limit, yLimit: 100 };
  drawChart(find("#ced"), curves, axes, data.dashes);

  const trainings = rows.filter((row) => row.training?.length).map((row) => ({ ...row, points: row.training }));
  find("#training").style.display = trainings.length ? "" : "none";
  if (!trainings.length) return;
  const ends = trainings.map((line) => line.points.at(-1));
  const trainingAxes = {
    xLabel: "Training samples (thousands), first seed",
    yLabel: "Validation NME (%), own normaliser",
    xLimit: Math.max(...ends.map(([samples]) => samples)) || 1,
    yLimit: 3 * Math.max(...ends.map(([, error]) => error)) || 1,
    legendOnTop: true,
  };
  drawChart(find("#training"), trainings, trainingAxes, data.dashes);
}

function detailCells(row) {
  const [mean, spread] = row.figures[0];
  const [behind, ...bounds] = row.behind ?? [];
  return [
    html("td", { class: "text" }, row.label),
    html("td", {}, number(mean) + (spread === null ? "" : ` \u00b1 ${number(spread)}`)),
    html("td", {}, row.interval ? `[${row.interval.map(number).join(", ")}]` : ""),
    html("td", {}, row.behind ? `${signed(behind)} [${bounds.map(signed).join(", ")}]` : ""),
    html("td", { class: "text" }, [row.trained, row.timed].filter(Boolean).join("; ")),
  ];
}

function showDetails() {
  const headings = ["NME \u00b1 SD", "Interval", "Minus the best"].map((title) => html("th", {}, title));
  const text = (title) => html("th", { class: "text" }, title);
  fillTable(find("#intervals table"), [text("Method"), ...headings, text("Trained on")], allRows().map(detailCells));

  const mapped = view.ranked.filter((row) => row.shape).slice(0, data.shown);
  const errors = mapped.flatMap((row) => row.errors).filter((error) => error !== null);
  const [low, high] = [Math.min(...errors), Math.max(...errors)];
  find("#maps").hidden = !errors.length;
  find("#maps div").replaceChildren(...mapped.map((row) => errorMap(row, low, high)));
  find("#maps p").textContent = `From ${number(low)}% (yellow) to ${number(high)}% (dark blue).`;
}

find("#choices").onchange = () => choose(Object.fromEntries(new FormData(find("#choices"))));
choose(view);
