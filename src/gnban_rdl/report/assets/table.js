// Tables, and the same as CSV. A column is { title, value(row), format, cell(row) }; without `value` it is not exported.

const FIRST_ROWS = 20;

function grid(columns, rows, kind = "") {
  const content = ({ cell, value, format = String }, row) => (cell ? cell(row) : format(value(row)));
  function cell(column, row) {
    const node = el("td", { "data-title": column.title, class: column.kind }, content(column, row));
    node.classList.toggle("wide", Boolean(widthOf(node.textContent)));
    return node;
  }
  const line = (row) =>
    el(
      "tr",
      {},
      el("th", { scope: "row" }, content(columns[0], row)),
      columns.slice(1).map((column) => cell(column, row)),
    );
  const titles = columns.map((column) => el("th", { scope: "col", class: column.kind }, column.title));
  return el("table", { class: kind }, el("thead", {}, el("tr", {}, titles)), el("tbody", {}, rows.map(line)));
}

const scrolling = (name, table) =>
  el("div", { class: "scroll", role: "region", "aria-label": name, tabindex: 0 }, table);
const shownRows = () => Number(asked("rows")) || FIRST_ROWS;

// The first rows, a link to more, and all of them as CSV with `labels` for the first column.
function longGrid(columns, rows, labels, name) {
  const left = rows.length - shownRows();
  return [
    grid(columns, rows.slice(0, shownRows()), "cards"),
    el(
      "div",
      { class: "toolbar controls" },
      left > 0 && link(`Show more (${number(left)} left)`, changed({ rows: 2 * shownRows() }), "more"),
      csvButton(name, [...labels, ...columns.slice(1)], rows),
    ),
  ];
}

// Bars from zero, for a table's cell; `values` are those of all its rows.
function barColumn(title, values, value, colour) {
  const finite = values.filter(Number.isFinite);
  const low = Math.min(0, ...finite);
  const percentOf = (length) => `${(100 * length) / (Math.max(0, ...finite) - low || 1)}%`;
  const style = (row) =>
    `margin-left:${percentOf(Math.min(0, value(row)) - low)};width:${percentOf(Math.abs(value(row)))};background:${colour(row)}`;
  return {
    title,
    kind: "bar",
    cell: (row) => Number.isFinite(value(row)) && colour(row) && el("i", { style: style(row) }),
  };
}

// As in storage/tables.py, text that a spreadsheet would run gets an apostrophe in front.
function csvCell(value) {
  if (typeof value !== "string") return Number.isFinite(value) ? String(round(value, 6)) : "";
  const risky = /^(\s*[=+\-@]|[\t\r])/.test(value) && !/^[+-]?\d+(\.\d+)?$/.test(value);
  return `"${risky ? "'" : ""}${value.replaceAll('"', '""')}"`;
}

function csvButton(name, columns, rows) {
  function click() {
    const kept = columns.filter((column) => column.value);
    const lines = [kept.map((column) => column.title), ...rows.map((row) => kept.map((column) => column.value(row)))];
    const text = lines.map((cells) => `${cells.map(csvCell).join(",")}\r\n`).join("");
    const href = URL.createObjectURL(new Blob(["\ufeff", text], { type: "text/csv" })); // the mark tells Excel it is UTF-8
    const words = [context.task, context.scenario && "scenario", data.overTime && context.model, context.origin, name];
    el("a", { href, download: `${present(words).join(" ")}.csv` }).click();
  }
  return el("button", { click }, "Download CSV");
}
