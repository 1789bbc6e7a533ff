// How accurate the forecast was: in this window, and over all windows.

const PALE = "#c3cad6";
const MODEL_COLOURS = [BLUE, "#c2570c", "#2a9d8f", "#7b5cc4", "#d1495b", "#9c6b44"];
const threeDecimals = fixed(3);
const scaledMeaning = () =>
  `The error against each series' usual change from one ${context.noun} to the next (WRMSSE).`;

function modelsPanel({ models, scaled }) {
  const error = (model) => model.error;
  return panel(
    "Against the alternatives",
    `${scaled ? scaledMeaning() : "The error as a share of sales."} Lower is better.`,
    grid(
      [
        { title: "Model", value: (model) => model.title },
        barColumn("Size", models.map(error), error, (model) => (model.ours ? BLUE : PALE)),
        { title: scaled ? "Scaled error" : "Error", value: error, format: scaled ? threeDecimals : percent },
      ],
      models,
    ),
  );
}

function stepsPanel({ steps, overall }) {
  const ahead = steps[0].values.map((_, i) => i + 1);
  const layers = [
    ...steps.map((model, i) => ({ ...model, key: i, colour: i ? GREY : BLUE, mark: i ? "line" : "bold" })),
    {
      key: "overall",
      title: `Over all ${context.plural}`,
      colour: BLUE,
      mark: "dashes",
      values: ahead.map(() => overall),
    },
  ];
  const title = `By ${context.plural} ahead`;
  const titles = ahead.map((count) => `${span(count)} ahead`);
  const chart =
    ahead.length > 1 &&
    stepChart({ name: title, layers, labels: ahead.map(String), titles, height: 240, format: percent });
  return chart && panel(title, "The error of one series, in % of sales.", chart);
}

function levelsPanel({ levels }) {
  const columns = present([
    { title: "Level", value: ({ level }) => level },
    { title: context.model, value: (level) => level.ours, format: percent },
    levels.some((level) => level.rule) && [
      { title: "Best simple rule", value: (level) => level.theirs, format: percent },
      { title: "Which rule", value: (level) => level.rule ?? "" },
    ],
  ]);
  const caption = `The error of each level's sums, ${context.noun} by ${context.noun}, in % of sales. Misses partly cancel in larger groups.`;
  return levels.length > 0 && panel("By level", caption, grid(columns, levels, "cards"));
}

function overTimeSection({ origins, short, models }) {
  const ours = models.find(({ model }) => model === context.model);
  const shown = models.filter((model) => model.ran);
  const chart = (metric, title, caption) => {
    const colour = (i) => MODEL_COLOURS[i % MODEL_COLOURS.length];
    const layers = shown.map((model, i) => ({
      key: i,
      title: model.title,
      colour: colour(i),
      mark: "bold",
      values: model[metric],
    }));
    const titles = origins.map((origin) => `Forecast made after ${origin}`);
    return panel(
      title,
      caption,
      stepChart({ name: title, layers, labels: short, titles, height: 220, format: percent }),
    );
  };
  const metric = ours.wrmsse_vol.some(Number.isFinite) ? "wrmsse_vol" : "ntae";
  const format = metric === "ntae" ? percent : threeDecimals;
  const score = ({ model, title, mean, ...scores }) => ({
    title,
    value: (i) => (i < origins.length ? scores[metric][i] : mean),
    cell(i) {
      const text = format(i < origins.length ? scores[metric][i] : mean);
      return findRun(model, origins[i])
        ? link(text, changed({ model, window: origins[i] }), `run ${model} ${i}`)
        : text;
    },
  });
  const table = [{ title: "Made after", value: (i) => origins[i] ?? "Mean" }, ...models.map(score)];
  const rows = range(origins.length + (origins.length > 1 && ours.mean !== null));
  return [
    origins.length > 1 && [
      note(`The model ${context.model}, over all ${origins.length} windows:`),
      lead(ours.verdict, ours.tone),
      columns(
        chart("ntae", "Error over time", "The error of one series, in % of sales."),
        chart("bias", "Miss over time", "Forecast minus actual over each window, in % of sales. This is the bias."),
      ),
    ],
    panel(
      "Every window and model",
      `${metric === "ntae" ? "The error as a share of sales." : scaledMeaning()} Choose a figure to open its forecast.`,
      scrolling("Every window and model", grid(table, rows)),
      el("div", { class: "toolbar controls" }, csvButton("scores", table, rows)),
    ),
    el("h2", { class: "second" }, `${period()}, by ${context.model}`),
  ];
}

async function mapeSection() {
  const percentiles = ["Best tenth", "Best quarter", "Median", "Worst quarter", "Worst tenth"].map((title, i) => ({
    title,
    value: (model) => model.percentiles[i],
    format: percent,
  }));
  const example = (end) => async (row) => {
    const detail = await series.detail(row);
    if (!detail) return null;
    const sheet = { sales: series.sales.filter(({ key }) => ["forecast", "actual"].includes(key)) };
    const chart = salesChart(sheet, detail, nameOf(row), { kept: 0, height: 180 });
    return panel(seriesLink(row), `Among the ${end}: MAPE ${percent(series.numbers.mape[row])}`, chart);
  };
  return [
    panel(
      "Where does it do best and worst?",
      "Each series has its own mean percentage error (MAPE). These figures bound the best and the worst of them.",
      grid([{ title: "Model", value: (model) => model.title }, ...percentiles], run.mape, "cards"),
    ),
    columns(await Promise.all(run.best.map(example("best")))),
    columns(await Promise.all(run.worst.map(example("worst")))),
  ];
}

async function accuracyView() {
  const { trust } = run;
  if (!trust) {
    return [
      heading("Can I trust it?"),
      lead(`These ${context.plural} have not been observed, so there is no score yet.`, "neutral"),
      note(`To see how the same model did on past ${context.plural}, use `, el("code", {}, "gnban backtest"), "."),
    ];
  }
  return [
    heading("Can I trust it?"),
    data.overTime && overTimeSection(data.overTime),
    lead(trust.verdict, trust.tone),
    trust.beaten.length > 0 && warning(`A simple rule has a lower error at these levels: ${trust.beaten.join(", ")}.`),
    note(
      "A miss is forecast minus actual. The error adds up the misses without their signs. ",
      trust.scaled &&
        trust.undefined > 0 &&
        `${number(trust.undefined)} series have no scaled error, for want of a varying history or of actuals.`,
    ),
    tiles(...trust.facts),
    columns(trust.models.length > 1 && modelsPanel(trust), stepsPanel(trust)),
    levelsPanel(trust),
    run.mape.length > 0 && (await mapeSection()),
  ];
}
