// Totals, and the way down through the static columns.

const rowsOf = (level, steps) =>
  range(level.count)
    .map((i) => level.first + i)
    .filter((row) => groups.has(steps, row));
const finer = (level) => level.finer.map(([column, index]) => ({ column, level: run.levels[index] }));

// Going up a level shows the breakdown that led down from it.
function crumbs(view) {
  const steps = trail();
  const name = (depth) => (depth ? groupName([steps[depth - 1]]) : "All series");
  const up = (depth) =>
    to(view, prefixed("in.", steps.slice(0, depth)), view === "totals" ? [["by", steps[depth][0]]] : []);
  return el(
    "nav",
    { class: "trail controls", "aria-label": "Larger groups" },
    range(steps.length).map((depth) => [link(name(depth), up(depth), `up ${depth}`), "›"]),
    view === "list" && link(`Total of ${name(steps.length)}`, to("totals", prefixed("in.", steps)), "total"),
  );
}

async function breakdown(level, count) {
  const steps = trail();
  const options = finer(level)
    .map(({ column, level }) => ({ column, rows: rowsOf(level, steps) }))
    .filter(({ rows }) => rows.length > 1)
    .sort((a, b) => a.rows.length - b.rows.length);
  const all = link(
    `List ${count > 1 ? `its ${number(count)}` : "its"} series`,
    to("list", prefixed("in.", steps)),
    "series",
  );
  if (!options.length) return panel("Its series", all, await seriesTable(listedRows(), chosenList()));
  const { column, rows } = options.find((option) => option.column === asked("by")) ?? options[0];
  const label = (row) => groups.label(column, row);
  const down = (row) =>
    link(label(row) || "(none)", to("totals", prefixed("in.", [...steps, [column, label(row)]])), "down");
  const choice = (option) =>
    chip(option.column, changed({ by: option.column, rows: null }), `by ${option.column}`, option.column === column);
  const bounded = Number.isFinite(groups.numbers.low?.[rows[0]]) && groups.sales.find((layer) => layer.low).title;
  const figures = present([
    usualColumns(groups, rows),
    bounded && ["low", "high"].map((end) => figure(groups, end, bounded.replace("interval", end))),
    figure(groups, "orders:order", "To order", twoDecimals),
  ]);
  rows.sort((a, b) => groups.numbers.forecast[b] - groups.numbers.forecast[a]);
  return panel(
    "Break it down",
    ["Choose a row to look inside it. ", el("span", { class: "controls" }, all)],
    el("div", { class: "chips controls" }, options.map(choice)),
    longGrid([{ title: column, cell: down }, ...figures], rows, [{ title: column, value: label }], `by ${column}`),
  );
}

function trustLine() {
  const { verdict, tone } = run.trust ?? {};
  return (
    verdict &&
    el(
      "p",
      { class: `verdict ${tone}` },
      verdict,
      " ",
      link("See the scores", to("accuracy"), "scores", { class: "controls" }),
    )
  );
}

async function totalsView() {
  const steps = trail();
  const descend = (level, [column]) => level && finer(level).find((option) => option.column === column)?.level;
  const level = steps.reduce(descend, run.levels[0]);
  const [row] = level ? rowsOf(level, steps) : [];
  const name = steps.length ? groupName(steps) : "All series";
  if (row === undefined) return [crumbs("totals"), heading(name), note("This page holds no total for this group.")];
  const detail = await groups.detail(row);
  return [
    steps.length > 0 && crumbs("totals"),
    heading(name),
    detail && lead(detail.sentence),
    !steps.length && trustLine(),
    figureTiles(groups, row),
    detail ? salesChart(groups, detail, name) : note("To stay small, this page holds no charts for this group."),
    await breakdown(level, groups.numbers.series[row]),
    detail && [causesPanels(groups, row, detail), stepTable(groups, row, detail, name, steps)],
  ];
}
