// What a series and a group both show: figures, a chart, and the causes.

const PHONE_HISTORY = 28; // steps
const aheadOf = (values) => values.slice(context.shown);
const filled = (layers, arrays) =>
  layers.map((layer) => ({ ...layer, values: arrays[layer.key], lows: arrays[layer.low] ?? [] }));

function figureTiles(sheet, row) {
  const own = (name) => sheet.numbers[name]?.[row];
  const gap = (title, name, reference) => [
    title,
    signed(own(name)),
    own(reference) > 0 && signedPercent(share(own(name), own(reference))),
  ];
  const interval = Number.isFinite(own("low")) && sheet.sales.find((layer) => layer.low).title;
  const bounds = interval && `${interval}: ${number(own("low"))} to ${number(own("high"))}`;
  const revenue = context.scenario && scenarioColumns(sheet).at(-1);
  const scored = Number.isFinite(own("actual"));
  const partly =
    own("compared") !== own("forecast") &&
    `against ${number(own("compared"))} forecast for the known ${context.plural}`;
  return tiles(
    [measure(), number(own("forecast")), bounds],
    context.scenario && ["Without the changes", number(own("before"))],
    context.scenario && gap("Effect", "effect", "before"),
    ...asTiles(present([revenue]), row),
    ["Baseline", number(own("baseline")), `rate of the last ${context.recent}`],
    !context.scenario && gap("Change", "change", "baseline"),
    scored && ["Actual", number(own("actual")), partly],
    scored && gap("Miss", "miss", "actual"),
    sheet === groups && own("orders:order") !== undefined && ["To order", twoDecimals(own("orders:order"))],
  );
}

// A narrow screen gets less history.
function salesChart(
  sheet,
  { arrays },
  name,
  { kept = innerWidth < NARROW ? Math.max(context.ahead, PHONE_HISTORY) : Infinity, height } = {},
) {
  const skipped = Math.max(0, context.shown - kept);
  return stepChart({
    name: `${context.target} of ${name}`,
    layers: filled(sheet.sales, arrays).map((layer) => ({ ...layer, first: layer.first - skipped })),
    labels: context.shortDates.slice(skipped),
    titles: context.fullDates.slice(skipped),
    anchor: context.shown - skipped,
    stride: context.stride,
    height,
  });
}

const causeOf = (layer) => layer.key.replace("cause:", "");

// What a known column holds on a step.
function knownValue(arrays, layer, step) {
  const value = arrays[`known:${causeOf(layer)}`]?.[step];
  const labels = new Map(context.categories).get(causeOf(layer));
  if (!Number.isFinite(value)) return "";
  return labels ? labels[value] : number(Number(value.toPrecision(6)));
}

function causesPanels(sheet, row, { arrays, causes }) {
  if (!sheet.causes.length) return null;
  const own = (name) => sheet.numbers[name][row];
  const moving = sheet.causes.filter((layer) => own(layer.key));
  const words = (layer) => causes[causeOf(layer)].replace(/^the /, "");
  const rows = [
    { title: "Baseline", text: number(own("baseline")) },
    ...moving.map((layer) => ({ ...layer, title: words(layer), units: own(layer.key), text: signed(own(layer.key)) })),
    { title: forecastTitle(), text: number(own("forecast")) },
  ];
  const table = grid(
    [
      { title: "Cause", value: (row) => row.title },
      barColumn(
        "Size",
        rows.map((row) => row.units),
        (row) => row.units,
        (row) => row.colour,
      ),
      { title: context.target, value: (row) => row.text },
    ],
    rows,
    "sum",
  );
  const chart = stepChart({
    name: `Causes, ${context.noun} by ${context.noun}`,
    layers: filled(sheet.causes, arrays),
    labels: aheadOf(context.shortDates),
    titles: aheadOf(context.fullDates),
    stride: context.stride,
    remark: (layer, step) => knownValue(arrays, layer, step),
  });
  return columns(
    panel(
      "Why, in total",
      "Learned patterns, not proven causes. Level and trend hold what no other cause explains.",
      table,
    ),
    chart &&
      panel(
        `Why, ${context.noun} by ${context.noun}`,
        "What each cause adds to the baseline, or takes from it.",
        chart,
      ),
  );
}
