// One series' view. `row` counts in the table, whose first rows have charts.

const numbers = table.numbers;
const attributeColumns = table.columns.filter((column) => !context.ids.includes(column));
const listed = (texts) => texts.filter((text) => text).join(" · ");
const describedBy = (columns) => (row) => listed(columns.map((column) => spelled(column, labelOf(table, column, row))));
const nameOf = describedBy(context.ids),
  attributesOf = describedBy(attributeColumns);

function seriesChart(row, options = {}) {
  return salesChart({
    history: views.history(row),
    forecast: views.forecast(row),
    actual: views.actual?.(row),
    bands: views.bands.map(({ width, low, high }) => ({ width, low: low(row), high: high(row) })),
    stockout: numbers.run[row] > 0 && { first: numbers.runStart[row], length: numbers.run[row] },
    ...options,
  });
}

function seriesFacts(row) {
  const fact = (label, value) => el("div", {}, el("dt", {}, label), el("dd", {}, value));
  return el(
    "dl",
    { class: "facts small" },
    fact("Forecast", number(numbers.forecast[row])),
    fact(`At the last ${span(data.recentSteps)}' rate`, number(numbers.recent[row])),
    numbers.actual && [
      fact("Actual", number(numbers.actual[row])),
      fact(`Miss on known ${context.step}s`, change(numbers.bias[row], numbers.actual[row])),
    ],
  );
}

function knownValue(part, row, step) {
  const value = part.known?.(row)[step];
  if (!Number.isFinite(value)) return "";
  return Object.hasOwn(context.categories, part.title) ? context.categories[part.title][value] : number(value);
}

function partsPanel(row) {
  const level = views.level(row),
    forecast = views.forecast(row);
  const parts = views.parts.map((part) => ({ ...part, values: part.units(row), factors: part.factor(row) }));
  const describe = (part, step) => [part.title, knownValue(part, row, step)].filter((text) => text).join(": ");
  const both = (part, step) => [signed(part.values[step]), el("small", {}, `×${twoDecimals(part.factors[step])}`)];
  const tip = (step) => [
    longDate(context.dates[step]),
    [
      [null, "Usual level", number(level[step])],
      ...parts.map((part) => [part.colour, describe(part, step), both(part, step)]),
      [null, "Forecast", number(forecast[step])],
    ],
  ];
  const daily = grid(
    [
      { title: "Date", cell: (step) => longDate(context.dates[step]) },
      { title: "Usual level", cell: (step) => number(level[step]) },
      ...parts.map((part) => ({ title: part.title, cell: (step) => both(part, step) })),
      { title: "Forecast", cell: (step) => number(forecast[step]) },
    ],
    range(forecast.length),
  );
  return [
    el(
      "div",
      { class: "columns wide-first" },
      panel(
        `Why, ${context.step} by ${context.step}`,
        "What each part adds to the usual level, or takes from it.",
        legend(parts),
        stepChart({ labels: context.dates.map(shortDate), tip, bars: parts }),
      ),
      panel(
        "Why, in total",
        "Learned patterns, not proven causes.",
        partBars(
          sum(level),
          parts.map((part) => sum(part.values)),
        ),
      ),
    ),
    el("details", {}, el("summary", {}, "Every part as units and as a factor"), el("div", { class: "scroll" }, daily)),
  ];
}

function attentionPanel(row) {
  const blocks = views.attention.map((block) => ({ ...block, weights: block.weights(row) }));
  if (!blocks.some((block) => sum(block.weights) > 0)) return null;
  return panel(
    `Which past ${context.step}s it looked at`,
    `The deeper the colour, the more attention a part paid to that ${context.step}.`,
    attentionChart(blocks),
  );
}

function explainCommand(row) {
  const series = context.ids.map((column) => `${column}=${labelOf(table, column, row)}`).join(",");
  return [
    note("This page holds no charts for this series. For its full view, run this in the report's folder:"),
    el("pre", {}, `gnban explain . --series '${series.replaceAll("'", "'\\''")}'`),
  ];
}

function seriesView(row) {
  const full = row < views.count,
    start = numbers.runStart[row],
    run = numbers.run[row];
  return [
    el("h2", { class: "name" }, nameOf(row)),
    note(
      listed([
        `${context.target}, ${between(context.dates[0], context.dates.at(-1))}`,
        ...attributeColumns.map((column) => `${column}: ${labelOf(table, column, row)}`),
      ]),
    ),
    full && el("p", { class: "lead" }, views.sentences[row]),
    run > 0 &&
      el(
        "p",
        { class: "warning" },
        `Suspected stock-out: no sale for ${span(run)} from ${longDate(allDates[start])}, ` +
          `where its earlier rate would have sold ${number(numbers.lost[row])}.`,
      ),
    seriesFacts(row),
    full ? [seriesChart(row), views.level && partsPanel(row), attentionPanel(row)] : explainCommand(row),
  ];
}
