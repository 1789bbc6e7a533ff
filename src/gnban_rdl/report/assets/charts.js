// Charts that are not over consecutive steps.

// Each row is { title, text, marks }, and each mark { from, to, colour } or a list of marks drawn over each other.
function barList(rows) {
  const ends = rows.flatMap((row) => row.marks.flat()).flatMap((mark) => [mark.from ?? 0, mark.to ?? 0]);
  const low = Math.min(0, ...ends),
    extent = Math.max(0, ...ends) - low || 1;
  const bar = ({ from = 0, to, colour, height = 100 }) =>
    el("i", {
      style:
        `left:${(100 * (Math.min(from, to) - low)) / extent}%;width:${(100 * Math.abs(to - from)) / extent}%;` +
        `height:${height}%;background:${colour}`,
    });
  return el(
    "div",
    { class: "bars" },
    rows.map(({ title, text, marks }) => [
      el("span", {}, title),
      el(
        "div",
        {},
        marks.map((mark) => el("div", { class: "track" }, [mark].flat().map(bar))),
      ),
      el("b", {}, text),
    ]),
  );
}

// From the level to the forecast; `units` has one total for each part.
function partBars(level, units) {
  const rows = views.parts.map(({ title, colour }, i) => ({
    title,
    text: change(units[i], level),
    marks: [{ to: units[i], colour }],
  }));
  return barList([
    { title: "Usual level", text: number(level), marks: [] },
    ...rows,
    { title: el("strong", {}, "Forecast"), text: number(level + sum(units)), marks: [] },
  ]);
}

function lagDate(lag) {
  const date = new Date(context.past.at(-1));
  if (context.step === "month") return date.setUTCMonth(date.getUTCMonth() - (lag - 1), 1);
  return date.setUTCDate(date.getUTCDate() - (lag - 1) * (context.step === "week" ? 7 : 1));
}

// A strip per block. Nodes span different numbers of steps, so the shade is the weight per step.
// The axis is a square root, which leaves room for the single recent steps.
function attentionChart(blocks) {
  const nodes = context.node_lags,
    reach = largest(nodes.flat());
  const height = 40 * blocks.length + 20;
  return responsive(height, (width, holder) => {
    const x = (lag) => width * (1 - Math.sqrt(lag / reach));
    const strips = blocks.map(({ title, colour, weights }, row) => {
      const perStep = weights.map((weight, node) => weight / (nodes[node][0] - nodes[node][1] + 1));
      const most = largest(perStep) || 1;
      const perLag = range(reach).map((i) =>
        sum(perStep.filter((_, node) => nodes[node][1] <= i + 1 && i < nodes[node][0])),
      );
      let running = 0;
      const half = 1 + perLag.findIndex((weight) => (running += weight) >= 0.5);
      return [
        svg("text", { x: 0, y: 40 * row + 12 }, title),
        half > 0 && svg("text", { x: width, y: 40 * row + 12, "text-anchor": "end" }, `half on the last ${span(half)}`),
        svg("rect", { y: 40 * row + 17, width, height: 18, fill: "#f4f6f9" }),
        nodes.map(([oldest, newest], node) =>
          svg("rect", {
            x: x(oldest),
            width: x(newest - 1) - x(oldest),
            y: 40 * row + 17,
            height: 18,
            fill: colour,
            opacity: perStep[node] / most,
            "shape-rendering": "crispEdges",
          }),
        ),
      ];
    });
    const point = (event) => {
      const lag = Math.max(
        1,
        Math.ceil(reach * (1 - (event.clientX - holder.getBoundingClientRect().left) / width) ** 2),
      );
      const node = nodes.findIndex(([oldest, newest]) => newest <= lag && lag <= oldest);
      if (node < 0) return;
      showTip(
        holder,
        event,
        between(...nodes[node].map(lagDate)),
        blocks.map(({ title, colour, weights }) => [colour, title, percent(weights[node])]),
      );
    };
    const ticks = { day: [7, 28, 91, 182], week: [4, 13, 26, 52], month: [3, 6, 12, 24] }[context.step].filter(
      (lag) => x(lag) > 120 && x(lag) < width - 60,
    );
    const label = (at, anchor, text) => svg("text", { x: at, y: height - 4, "text-anchor": anchor }, text);
    return svg(
      "svg",
      { width, height, role: "img", onpointermove: point, onpointerdown: point },
      strips,
      label(0, "start", `${span(reach)} before`),
      ticks.map((lag) => label(x(lag), "middle", String(lag))),
      label(width, "end", "latest"),
    );
  });
}

function heatMap(names, weights) {
  const count = names.length,
    rows = range(count).map(weights);
  const sorted = rows.flat().sort((a, b) => a - b);
  const full = sorted[Math.floor(0.99 * sorted.length)] || sorted.at(-1) || 1; // so that one peak cannot bleach the rest
  const canvas = el("canvas", { width: count, height: count, role: "img" });
  const pen = canvas.getContext("2d");
  pen.fillStyle = BLUE;
  rows.forEach((row, i) =>
    row.forEach((weight, j) => {
      pen.globalAlpha = Math.max(0, Math.min(1, weight / full));
      pen.fillRect(j, i, 1, 1);
    }),
  );
  const labels =
    count <= 50 &&
    el(
      "div",
      { class: "row-names" },
      names.map((name) => el("span", {}, name)),
    );
  const holder = el(
    "div",
    { class: "chart heat", onpointerleave: () => holder.querySelector(".tip")?.remove() },
    labels,
    canvas,
  );
  canvas.onpointermove = canvas.onpointerdown = (event) => {
    const [i, j] = [event.offsetY, event.offsetX].map((at) =>
      Math.max(0, Math.min(count - 1, Math.floor((count * at) / canvas.clientWidth))),
    );
    showTip(holder, event, names[i], [[BLUE, `draws on ${names[j]}`, threeDecimals(rows[i][j])]]);
  };
  return holder;
}
