// The figures of a series or a group, as columns of a table. figures.py has rounded them so that they add up.

const forecastTitle = () => (context.scenario ? "Scenario" : "Forecast");
const measure = () => `${context.scenario ? "Scenario for" : "Forecast of"} ${context.target}`;
const figure = (sheet, name, title, format = number) =>
  sheet.numbers[name] && { title, value: (row) => sheet.numbers[name][row], format };

function difference(sheet, name, title, reference) {
  const relative = (row) => share(sheet.numbers[name][row], sheet.numbers[reference][row]);
  return [figure(sheet, name, title, signed), { title: `${title} %`, value: relative, format: signedPercent }];
}

const changeColumns = (sheet) => [
  figure(sheet, "baseline", "Baseline"),
  difference(sheet, "change", "Change", "baseline"),
];

// A miss leaves out the steps without an actual, so the forecast that it starts from is shown where it differs.
function missColumns(sheet, rows) {
  const { actual, compared, forecast } = sheet.numbers;
  if (!actual) return [];
  return [
    rows.some((row) => compared[row] !== forecast[row]) &&
      figure(sheet, "compared", `Forecast, known ${context.plural}`),
    figure(sheet, "actual", "Actual"),
    difference(sheet, "miss", "Miss", "actual"),
  ];
}

function scenarioColumns(sheet) {
  const [before, after] = ["before", "after"].map((when) => sheet.numbers[`what_if:revenue_${when}`]);
  const format = (value) => signed(round(value, Math.abs(value) < 100 ? 2 : 0));
  return [
    figure(sheet, "before", "Without the changes"),
    difference(sheet, "effect", "Effect", "before"),
    before && { title: "Effect on revenue", value: (row) => after[row] - before[row], format },
  ];
}

function usualColumns(sheet, rows) {
  return present([
    figure(sheet, "forecast", forecastTitle()),
    context.scenario ? scenarioColumns(sheet) : changeColumns(sheet),
    missColumns(sheet, rows),
  ]);
}

const servicePercent = (value) => `${number(round(100 * value, 2))}%`;
const twoDecimals = (value) => number(round(value, 2));

const orderColumns = () =>
  present([
    figure(series, "orders:lead_time", "Lead time"),
    figure(series, "orders:review", "Review"),
    figure(series, "orders:service", "Service", servicePercent),
    figure(series, "orders:demand", "Demand", twoDecimals),
    figure(series, "orders:safety_stock", "Safety stock", twoDecimals),
    figure(series, "orders:order_up_to", "Order up to", twoDecimals),
    figure(series, "orders:on_hand", "On hand", twoDecimals),
    figure(series, "orders:on_order", "On order", twoDecimals),
    figure(series, "orders:pack_size", "Pack size"),
    figure(series, "orders:order", "Order", twoDecimals),
  ]);

const priceColumns = () =>
  present([
    figure(series, "elasticity:price", "Price", twoDecimals),
    figure(series, "elasticity:elasticity", "Elasticity", fixed(2)),
    figure(series, "elasticity:cut_10", "Units if 10% cheaper", signedPercent),
    figure(series, "elasticity:rise_10", "Units if 10% dearer", signedPercent),
    figure(series, "elasticity:own_evidence", "From its own data", (value) => fixed(0, "%")(100 * value)),
  ]);

const asTiles = (columns, row) => columns.map(({ title, value, format }) => [title, format(value(row))]);
