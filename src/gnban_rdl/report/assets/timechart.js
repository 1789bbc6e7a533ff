// Lines, dots, bands and stacked bars over consecutive steps.

function niceTicks(low, high) {
  const rough = (high - low || 1) / 5;
  const power = 10 ** Math.floor(Math.log10(rough));
  const gap = power * [1, 2, 5, 10].find((multiple) => multiple * power >= rough);
  const first = Math.floor(low / gap);
  return range(Math.max(Math.ceil(high / gap) - first, 1) + 1).map((i) => (first + i) * gap);
}

// Gains pile up from zero and losses hang down from it.
function stack(bars, count) {
  const up = Array(count).fill(0),
    down = Array(count).fill(0);
  return bars.flatMap(({ values, colour }) =>
    values.map((value, i) => {
      const side = value > 0 ? up : down;
      side[i] += value;
      return { i, colour, ends: [side[i] - value, side[i]] };
    }),
  );
}

// Values that are NaN or null leave a gap. `anchor` is a step that always gets a label.
function stepChart({
  labels,
  tip,
  lines = [],
  bands = [],
  bars = [],
  shades = [],
  anchor = 0,
  height = 240,
  zero = true,
}) {
  const count = labels.length,
    blocks = stack(bars, count);
  const values = [
    ...lines.map((line) => line.values),
    ...bands.flatMap((band) => [band.low, band.high]),
    ...blocks.map((block) => block.ends),
  ]
    .flat()
    .filter(Number.isFinite);
  const floor = zero || !values.length ? [0] : [];
  const ticks = niceTicks(Math.min(...floor, ...values), Math.max(...floor, ...values));

  return responsive(height, (width, holder) => {
    const left = 12 + 7 * largest(ticks.map((tick) => compact(tick).length)),
      top = 8,
      bottom = height - 24;
    const pitch = (width - left) / count;
    const x = (i) => left + (i + 0.5) * pitch;
    const y = (value) => bottom - ((value - ticks[0]) / (ticks.at(-1) - ticks[0])) * (bottom - top);
    const column = (first, length, fill) =>
      svg("rect", { x: x(first - 0.5), width: length * pitch, y: top, height: bottom - top, fill });

    const labelRoom = 22 + 6 * largest(labels.map((label) => label.length));
    let every = Math.ceil(labelRoom / pitch);
    if (context.step === "day" && every > 3) every = 7 * Math.ceil(every / 7);
    const labelled = range(count).filter((i) => (i - anchor) % every === 0);
    const inside = (i) => Math.max(3 * labels[i].length, Math.min(x(i), width - 3.3 * labels[i].length));

    const cursor = column(0, 1, "transparent");
    const point = (event) => {
      const i = Math.max(
        0,
        Math.min(count - 1, Math.floor((event.clientX - holder.getBoundingClientRect().left - left) / pitch)),
      );
      build(cursor, { x: x(i - 0.5), fill: "#1c243318" }, []);
      showTip(holder, event, ...tip(i));
    };
    const leave = () => cursor.setAttribute("fill", "transparent");

    return svg(
      "svg",
      { width, height, role: "img", onpointermove: point, onpointerdown: point, onpointerleave: leave },
      shades.map(({ first, length, colour }) => column(first, length, colour)),
      ticks.map((tick) => [
        svg("line", { x1: left, x2: width, y1: y(tick), y2: y(tick), class: tick === 0 ? "axis" : "rule" }),
        svg("text", { x: left - 7, y: y(tick) + 4, "text-anchor": "end" }, compact(tick)),
      ]),
      labelled.map((i) => svg("text", { x: inside(i), y: height - 6, "text-anchor": "middle" }, labels[i])),
      blocks.map(({ i, colour, ends }) => {
        const thickness = Math.min(0.76 * pitch, 48);
        return svg("rect", {
          x: x(i) - thickness / 2,
          width: thickness,
          y: y(Math.max(...ends)),
          height: Math.abs(y(ends[0]) - y(ends[1])),
          fill: colour,
        });
      }),
      bands.map((band) => drawBand(band, x, y, pitch)),
      lines.map((line) => drawLine(line, x, y, pitch)),
      cursor,
    );
  });
}

function drawBand({ low, high, colour }, x, y, pitch) {
  const steps = range(low.length).filter((i) => Number.isFinite(low[i] + high[i]));
  const half = Math.min(0.5, 8 / pitch);
  const corners =
    steps.length === 1
      ? [
          [steps[0] - half, steps[0]],
          [steps[0] + half, steps[0]],
        ]
      : steps.map((i) => [i, i]);
  const edge = (values) => corners.map(([at, i]) => `${x(at)},${y(values[i])}`);
  return svg("polygon", { points: [...edge(high), ...edge(low).reverse()].join(" "), fill: colour });
}

function drawLine({ values, colour, shape, weight = 2 }, x, y, pitch) {
  const known = (i) => Number.isFinite(values[i]);
  const steps = range(values.length).filter(known);
  const dots = steps.filter((i) => shape === "dot" || !(known(i - 1) || known(i + 1)));
  const path = steps.map((i) => `${known(i - 1) ? "L" : "M"}${x(i)},${y(values[i])}`).join("");
  return [
    svg("path", {
      d: path,
      stroke: colour,
      "stroke-width": shape === "dot" ? 0.6 : weight,
      opacity: shape === "dot" ? 0.5 : 1,
    }),
    dots.map((i) =>
      svg("circle", { cx: x(i), cy: y(values[i]), r: Math.max(1.8, Math.min(3, pitch / 2.8)), fill: colour }),
    ),
  ];
}

// History, then the forecast with its intervals and actuals. A narrow screen gets less history.
function salesChart({ history, forecast, actual, bands = [], stockout, height = 280, kept = history.length, zero }) {
  const skipped = Math.max(
    0,
    history.length - (innerWidth < 640 ? Math.min(kept, Math.max(forecast.length, 28)) : kept),
  );
  const dates = allDates.slice(skipped),
    past = history.length - skipped;
  const ahead = (values) => [...Array(past).fill(NaN), ...values];
  const lines = [
    { title: "History", colour: GREY, shape: "line", weight: 1.4, values: history.slice(skipped) },
    { title: "Forecast", colour: BLUE, shape: "line", weight: 2.2, values: ahead(forecast) },
    ...(actual ? [{ title: "Actual", colour: INK, shape: "dot", values: ahead(actual) }] : []),
  ];
  bands = bands.map(({ width, low, high }, depth) => ({
    title: `${width}% interval`,
    colour: BLUE + ["22", "38"][depth],
    low: ahead(low),
    high: ahead(high),
  }));
  const marks = stockout
    ? [
        {
          title: "Suspected stock-out",
          colour: "#d1495b26",
          first: Math.max(0, stockout.first - skipped),
          length: stockout.length + Math.min(0, stockout.first - skipped),
        },
      ]
    : [];
  const tip = (i) => [
    longDate(dates[i]),
    [
      ...(i < past ? lines.slice(0, 1) : lines.slice(1)).map((line) => [
        line.colour,
        line.title,
        number(line.values[i]),
      ]),
      ...(i < past ? [] : bands).map((band) => [
        band.colour,
        band.title,
        `${number(band.low[i])} to ${number(band.high[i])}`,
      ]),
    ],
  ];
  const shades = [{ first: past, length: forecast.length, colour: "#2458c60a" }, ...marks];
  return [
    legend([...lines, ...bands, ...marks]),
    stepChart({ labels: dates.map(shortDate), tip, lines, bands, shades, anchor: past, height, zero }),
  ];
}
