// The searchable table of series, within the group that the totals are drilled down to.

const trail = []; // [column, label] for each step down
const dialog = document.getElementById("dialog");
const search = document.getElementById("search");
const inGroup = (holder, row) => trail.every(([column, label]) => labelOf(holder, column, row) === label);

// The columns that series and groups share; `read(name, row)` gives one of a row's totals.
function totalColumns(read, scored) {
  return [
    { key: "forecast", title: "Forecast", cell: (row) => number(read("forecast", row)) },
    {
      key: "change",
      title: "Against recent",
      cell: (row) => change(read("forecast", row) - read("recent", row), read("recent", row)),
    },
    ...(scored
      ? [
          { key: "actual", title: "Actual", cell: (row) => number(read("actual", row)) },
          { key: "bias", title: "Miss", cell: (row) => change(read("bias", row), read("actual", row)) },
        ]
      : []),
  ];
}

const lists = [
  { title: "Largest", key: "forecast", size: (row) => numbers.forecast[row], note: "By forecast." },
  numbers.actual && {
    title: "Biggest misses",
    key: "bias",
    size: (row) => Math.abs(numbers.bias[row]),
    note: `By forecast minus actual, over the ${context.step}s with an actual.`,
  },
  {
    title: "Biggest changes",
    key: "change",
    size: (row) => Math.abs(numbers.forecast[row] - numbers.recent[row]),
    note: `By the gap between the forecast and the rate of the last ${span(data.recentSteps)}.`,
  },
  {
    title: "Suspected stock-outs",
    key: "lost",
    size: (row) => numbers.lost[row],
    holds: (row) => numbers.run[row] > 0,
    note: data.stockoutRule,
    columns: [
      { key: "run", title: "Without a sale", cell: (row) => span(numbers.run[row]) },
      { key: "since", title: "From", cell: (row) => longDate(allDates[numbers.runStart[row]]) },
      { key: "lost", title: "Sales lost, about", cell: (row) => number(numbers.lost[row]) },
    ],
  },
].filter((list) => list);
let chosenList = lists[0];

function openSeries(row) {
  fill("#series", seriesView(row));
  dialog.showModal();
  dialog.scrollTop = 0;
}

const searched = table.labels.map(({ names }, i) => names.map((name) => spelled(table.columns[i], name).toLowerCase()));

// Every word must occur in one of a series' labels.
function matcher(query) {
  const words = query
    .toLowerCase()
    .split(/\s+/)
    .filter((word) => word && word !== "·");
  const hits = words.map((word) => searched.map((names) => names.map((name) => name.includes(word))));
  return (row) => hits.every((columns) => columns.some((found, i) => found[table.labels[i].codes[row]]));
}

function sparkline(row) {
  if (row >= views.count) return null;
  const forecast = views.forecast(row),
    history = views.history(row).slice(-Math.max(forecast.length, 28));
  const pitch = 120 / (history.length + forecast.length),
    top = largest([...history, ...forecast]) || 1;
  const draw = (values, first, colour) =>
    drawLine(
      { values, colour, weight: 1.2 },
      (i) => (first + i) * pitch,
      (value) => 24 - (22 * value) / top,
      pitch,
    );
  return svg("svg", { width: 120, height: 26 }, draw(history, 0, GREY), draw(forecast, history.length, BLUE));
}

function showList() {
  const { key, size, holds = () => true, columns: own } = chosenList;
  const matches = matcher(search.value);
  const order = (row) => size(row) || 0;
  const rows = range(table.count)
    .filter((row) => holds(row) && inGroup(table, row) && matches(row))
    .sort((a, b) => order(b) - order(a));
  const totals = totalColumns((name, row) => numbers[name][row], numbers.actual);
  const columns = [
    { title: "Series", cell: (row) => [nameOf(row), el("small", { class: "below" }, attributesOf(row))] },
    { title: "Recent and forecast", minor: true, cell: sparkline },
    ...(own ? [totals[0], ...own] : totals).map((column) => ({
      ...column,
      minor: ![key === "forecast" ? "change" : key, "forecast"].includes(column.key),
    })),
  ];
  const group = trail.length ? ` in ${trail.map(([, label]) => label).join(" › ")}` : "";
  fill(
    "#lists",
    lists.map((list) =>
      chip(list.title, list === chosenList, () => {
        chosenList = list;
        showList();
      }),
    ),
  );
  fill("#list-note", `${number(rows.length)} series${group}. ${chosenList.note}`);
  fill("#list", rows.length ? longGrid(columns, rows, openSeries) : el("p", { class: "empty" }, "No series to show."));
}

search.oninput = showList;
dialog.addEventListener("click", (event) => event.target === dialog && dialog.close());
