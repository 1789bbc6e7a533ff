// What a series and a group both show: figures, a chart, and the causes.

const STEP_DECIMALS = 2; // beyond those of a row's totals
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
  const revenue = context.scenario && scenarioColumns(sheet).at(-1);
  return tiles(
    [measure(), number(own("forecast")), interval && `${interval}: ${number(own("low"))} to ${number(own("high"))}`],
    ...(context.scenario
      ? [
          ["Without the changes", number(own("before"))],
          gap("Effect", "effect", "before"),
          ...asTiles(present([revenue]), row),
        ]
      : []),
    ["Baseline", number(own("baseline")), `rate of the last ${context.recent}`],
    !context.scenario && gap("Change", "change", "baseline"),
    ...(Number.isFinite(own("actual"))
      ? [
          [
            "Actual",
            number(own("actual")),
            own("compared") !== own("forecast") &&
              `against ${number(own("compared"))} forecast for the known ${context.plural}`,
          ],
          gap("Miss", "miss", "actual"),
        ]
      : []),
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

// The baseline and the causes add up to the forecast on every step, as rounded.
function stepColumns(sheet, row, arrays) {
  const decimals = Math.max(STEP_DECIMALS, sheet.numbers.decimals[row]);
  const at = (key, first) => (step) => round(arrays[key][step - first] ?? NaN, decimals);
  const sales = sheet.sales
    .filter(({ key, mark }) => mark !== "shade" && arrays[key].some(Number.isFinite))
    .flatMap(({ key, low, title, first }) => [
      low && { title: `${title}, low`, value: at(low, first) },
      { key, title: low ? `${title}, high` : title, value: at(key, first) },
    ]);
  const [level, ...causes] = sheet.causes.map(({ key, title }) => ({
    key,
    title,
    value: at(key, context.shown),
    format: signed,
  }));
  const moving = causes.filter(({ key }) => arrays[key].some(Boolean));
  const [forecast, baseline] = ["forecast", "baseline"].map((key) => sales.find((column) => column?.key === key));
  const rest = (step) =>
    round(
      moving.reduce((left, cause) => left - cause.value(step), forecast.value(step) - (baseline?.value(step) || 0)),
      decimals,
    );
  return present([sales, level && { ...level, value: rest }, moving]).map((column) => ({ format: number, ...column }));
}

function stepTable(sheet, row, { arrays }, name, labels) {
  const values = stepColumns(sheet, row, arrays);
  const steps = range(context.isoDates.length);
  const named = labels.map(([title, label]) => ({ title, value: () => label }));
  const date = { title: "Date", value: (step) => context.isoDates[step], cell: (step) => context.fullDates[step] };
  const table = grid([date, ...values.filter(({ key }) => key !== "history")], aheadOf(steps));
  const toggle = ({ target }) => history.replaceState(null, "", changed({ table: target.open && "open" }));
  return [
    el(
      "details",
      { open: asked("table") !== null, toggle },
      el("summary", {}, `Every ${context.noun} as a table`),
      scrolling(`Every ${context.noun}`, table),
    ),
    el("div", { class: "toolbar controls" }, csvButton(name, [...named, date, ...values], steps)),
  ];
}
