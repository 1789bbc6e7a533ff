// A series or a group step by step, as a table and as CSV.

const STEP_DECIMALS = 2; // at least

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
