// The lists of series, within the group that the address names.

const labelsOf = (columns, row) => columns.map((column) => [column, series.label(column, row)]);
const attributeColumns = () => series.columns.filter((column) => !context.ids.includes(column));
const joined = (labels) => present(labels.map(([column, label]) => spelled(column, label))).join(" · ");
const nameOf = (row) => joined(labelsOf(context.ids, row)) || context.target;
const seriesKey = (labels) => `series ${JSON.stringify(labels)}`;
const groupName = (steps) => steps.map(([column, label]) => `${column}: ${label || "(none)"}`).join(" › ");

// What says which list is meant, for the links that stay within it.
const listAddress = () => [...prefixed("in.", trail()), ...["list", "q", "rows"].map((key) => [key, asked(key)])];
const seriesAddress = (row) => to("series", prefixed("is.", labelsOf(context.ids, row)), listAddress());
const seriesLink = (row) => link(nameOf(row), seriesAddress(row), seriesKey(labelsOf(context.ids, row)));

const stockoutColumns = () => [
  { title: "State", value: (row) => (series.numbers.run_open[row] ? "open" : "over") },
  { title: "No sale from", value: (row) => series.text("since", row) },
  figure(series, "run", capital(context.plural)),
  {
    title: "Before that, sold on",
    value: (row) => `${series.numbers.run_selling[row]} of ${span(series.numbers.run_seen[row])}`,
  },
  figure(series, "lost", "Lost, about", brief),
];

// The first is the one that the page opens with. `sizes` sort a list, one after the other.
function lists() {
  const { numbers } = series;
  const inState = (state, title, text) =>
    series.texts.state.names.includes(state) && {
      id: state,
      title,
      note: text,
      holds: (row) => series.text("state", row) === state,
    };
  return present([
    numbers["orders:demand"] && {
      id: "orders",
      title: "Orders",
      sizes: ["orders:order", "orders:order_up_to"],
      note: `Lead time and review are in ${context.plural}. The level to order up to is their demand plus safety stock.`,
      columns: orderColumns,
    },
    numbers["elasticity:elasticity"] && {
      id: "price",
      title: "Price response",
      sizes: ["elasticity:elasticity"],
      note: "How units follow the price, the strongest first. What is not from a series' own data is from others like it.",
      columns: priceColumns,
    },
    numbers.effect && {
      id: "effects",
      title: "Biggest effects",
      sizes: ["effect"],
      note: "By the effect of the changes.",
    },
    { id: "largest", title: "Largest", note: "By forecast." },
    numbers.miss && { id: "misses", title: "Biggest misses", sizes: ["miss"], note: "By forecast minus actual." },
    {
      id: "changes",
      title: "Biggest changes",
      sizes: ["change"],
      note: `By forecast minus baseline, which is the rate of the last ${context.recent}.`,
      columns:
        context.scenario && (() => present([figure(series, "forecast", forecastTitle()), changeColumns(series)])),
    },
    {
      id: "stockouts",
      title: "Suspected stock-outs",
      sizes: ["run_open", "lost"],
      holds: (row) => numbers.run[row] > 0,
      note: data.stockoutRule,
      columns: stockoutColumns,
    },
    inState("new", "New", `They have not sold yet, or first sold in the last ${context.recent}.`),
    inState("dormant", "Dormant", "They have not sold for a long time."),
    inState("ended", "Ended", "Their last selling day has passed."),
    inState("closed", "Closed", "They are closed throughout the forecast."),
  ]);
}

const chosenList = () => lists().find(({ id }) => id === asked("list")) ?? lists()[0];

function listedRows() {
  const { sizes = [], holds = () => true } = chosenList();
  const [rank, group] = [searcher(series, asked("q") ?? ""), trail()];
  const ranks = range(series.count).map((row) => (holds(row) && series.has(group, row) ? rank(row) : -1));
  const keys = [ranks, ...present([...sizes, "forecast"].map((name) => series.numbers[name]))];
  function compare(a, b) {
    for (const key of keys) {
      const gap = (Math.abs(key[b]) || 0) - (Math.abs(key[a]) || 0);
      if (gap) return gap;
    }
    return 0;
  }
  return range(series.count)
    .filter((row) => ranks[row] >= 0)
    .sort(compare);
}

function sparkline({ arrays }) {
  const [width, height] = [110, 24];
  const past = arrays.history.slice(-Math.max(context.ahead, PHONE_HISTORY));
  const top = Math.max(...present([past, arrays.forecast])) || 1;
  const point = (value, step) =>
    Number.isFinite(value)
      ? `${(width * step) / (past.length + context.ahead)},${height - 1 - ((height - 2) * value) / top}`
      : "";
  const line = (values, first, stroke) =>
    svg("polyline", { points: values.map((value, i) => point(value, first + i)).join(" "), stroke, fill: "none" });
  return svg(
    "svg",
    { width, height, "aria-hidden": true },
    line(past, 0, GREY),
    line(arrays.forecast, past.length, BLUE),
  );
}

const badges = (row) =>
  present([series.text("state", row), series.numbers["what_if:unusual"]?.[row] && "unusual value"]).map((text) =>
    el("span", { class: "badge" }, text),
  );

async function seriesTable(rows, list) {
  const shown = rows.slice(0, shownRows());
  const details = new Map(await Promise.all(shown.map(async (row) => [row, await series.detail(row)])));
  const name = (row) => [seriesLink(row), badges(row), el("small", {}, joined(labelsOf(attributeColumns(), row)))];
  const labels = [
    ...series.columns.map((column) => ({ title: column, value: (row) => series.label(column, row) })),
    { title: "Status", value: (row) => series.text("state", row) },
  ];
  const figures = list.columns ? list.columns() : usualColumns(series, rows);
  const spark = {
    title: "Recent and forecast",
    kind: "spark",
    cell: (row) => details.get(row) && sparkline(details.get(row)),
  };
  return longGrid([{ title: "Series", cell: name }, spark, ...figures], rows, labels, list.title);
}

async function listResults() {
  const [rows, chosen] = [listedRows(), chosenList()];
  const choice = ({ id, title }) => chip(title, changed({ list: id, rows: null }), `list ${id}`, id === chosen.id);
  return present([
    el("div", { class: "chips controls" }, lists().map(choice)),
    el(
      "p",
      { class: "note", role: "status" },
      `${number(rows.length)} series${asked("q") ? ` for “${asked("q")}”` : ""}. ${chosen.note}`,
    ),
    rows.length ? await seriesTable(rows, chosen) : el("p", { class: "empty" }, "No series to show."),
    series.count < context.series &&
      note(`To stay small, this page lists the ${number(series.count)} most notable series. The totals cover all.`),
  ]);
}

async function listView() {
  const results = el("div", { id: "results" }, await listResults());
  const input = ({ target }) => {
    history.replaceState(null, "", changed({ q: target.value, rows: null }));
    inTurn(async () => results.replaceChildren(...(await listResults())));
  };
  const label = "Search by id or attribute";
  return [
    trail().length > 0 && crumbs("list"),
    el(
      "div",
      { class: "title" },
      heading(trail().length ? `Series in ${groupName(trail())}` : "Which series deserve a look?"),
      el("input", {
        type: "search",
        class: "controls",
        placeholder: label,
        "aria-label": label,
        value: asked("q") ?? "",
        input,
      }),
    ),
    results,
  ];
}
