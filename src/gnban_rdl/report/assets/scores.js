// How accurate the forecast was, and the graph that the model learned.

function showTrust({ metric, models, pair }) {
  const scaled = metric === "wrmsse_vol";
  const format = scaled ? threeDecimals : (value) => percent(value / 100);
  const colours = [BLUE, PALE];
  const both = pair.map((model, i) => ({ ...model, colour: colours[i], shape: "line", values: model.steps }));
  const steps = both[0].steps.length;
  const meaning = scaled
    ? `Miss against each series' usual ${context.step}-to-${context.step} change (WRMSSE).`
    : "Miss as a share of sales.";
  const miss = (value) => percent((value ?? NaN) / 100);
  fill(
    "#trust-charts",
    models.length > 0 &&
      panel(
        "Against the alternatives",
        `${meaning} Lower is better.`,
        barList(
          models.map(({ title, ours, error }) => ({
            title: ours ? el("strong", {}, title) : title,
            text: format(error),
            marks: [{ to: error, colour: ours ? BLUE : PALE }],
          })),
        ),
      ),
    steps > 1 &&
      panel(
        `By ${context.step}s ahead`,
        `The same error, for each ${context.step} of the horizon.`,
        legend(both),
        stepChart({
          labels: range(steps).map((i) => String(i + 1)),
          tip: (i) => [
            `${span(i + 1)} ahead`,
            both.map((model) => [model.colour, model.title, format(model.steps[i] ?? NaN)]),
          ],
          lines: both.toReversed(),
          height: 160,
        }),
      ),
    both[0].levels.length > 0 &&
      panel(
        "By level",
        "Miss as a share of sales. Misses partly cancel in larger groups.",
        legend(both),
        barList(
          both[0].levels.map(([level, error], i) => ({
            title: level.replaceAll(" x ", " × "),
            text: [miss(error), both[1] && el("small", {}, miss(both[1].levels[i]?.[1]))],
            marks: both.map((model) => ({ to: model.levels[i]?.[1] ?? 0, colour: model.colour })),
          })),
        ),
      ),
  );
}

function showSpread() {
  const rows = data.mape.map(({ title, percentiles: [p10, p25, median, p75, p90] }, i) => ({
    title,
    text: percent(median / 100),
    marks: [
      [
        { from: p10, to: p90, colour: i ? PALE : BLUE, height: 16 },
        { from: p25, to: p75, colour: i ? PALE : BLUE },
        { from: median, to: median, colour: INK, height: 150 },
      ],
    ],
  }));
  fill(
    "#mape",
    panel(
      "Percentage error (MAPE) by model",
      "Each series has its own MAPE. The box holds the middle half of them and the line 80%; the figure is the median.",
      barList(rows),
    ),
  );
  for (const end of ["best", "worst"]) {
    fill(
      `#${end}`,
      data[end]
        .filter((row) => row < views.count)
        .map((row) =>
          panel(
            el("button", { class: "link", onclick: () => openSeries(row) }, nameOf(row)),
            `Among the ${end}: MAPE ${percent(numbers.mape[row] / 100)}`,
            seriesChart(row, { height: 150, kept: 8, bands: [], zero: false }),
          ),
        ),
    );
  }
}

function showNetwork({ names, weights, centrality }) {
  const part = names.length < data.series ? ` Only the ${names.length} most central are drawn.` : "";
  const ends = centrality.length < data.series ? " These are the most and the least central." : "";
  fill(
    "#links",
    panel(
      "Learned links",
      `How much each row's series draws on each column's, with similar series side by side.${part}`,
      heatMap(names, weights),
    ),
    panel(
      "Centrality",
      `The mean weight that a series gets. It measures influence, not how easy it is to forecast.${ends}`,
      barList(
        centrality.map(([title, score], i) => ({
          title,
          text: score.toPrecision(3),
          marks: [{ to: score, colour: 2 * i < centrality.length ? BLUE : PALE }],
        })),
      ),
    ),
  );
}

fill("#period", between(context.dates[0], context.dates.at(-1)));
if (data.trust) showTrust(data.trust);
if (data.mape.length) showSpread();
if (data.network) showNetwork(data.network);
