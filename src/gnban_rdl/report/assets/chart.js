// Puts chart.json on the page, and lets the mouse, a finger or the arrow keys read its values.

const charts = new Map(); // by holder: { draw, view, width }
const resizes = new ResizeObserver(drawCharts);
const NARROW = 640;

// Draws the charts that are new or whose width has changed, and frees those that have left the page.
function drawCharts() {
  const drawings = [...charts].map(([holder, chart]) => {
    if (!holder.isConnected && chart.view) {
      chart.view.finalize();
      resizes.unobserve(holder);
      charts.delete(holder);
    } else if (holder.clientWidth && holder.clientWidth !== chart.width) {
      chart.width = holder.clientWidth;
      chart.drawn = chart.draw(chart.width);
    }
    return chart.drawn;
  });
  return Promise.all(drawings);
}

// `layers` are those of layers.py, with `values` and `lows`. `titles` names each step in full.
function stepChart({ name, layers, labels, titles, anchor = 0, stride = 1, height = 300, format = brief, remark }) {
  layers = layers.filter(({ values, mark }) => values.some(mark === "bar" ? Boolean : Number.isFinite));
  if (!layers.length) return null;
  const [canvas, tip] = [el("div", { "aria-hidden": true }), el("div", { class: "tip", hidden: "" })];
  const chart = { draw };

  const valuesAt = (step) =>
    layers.flatMap((layer) => {
      const [value, low] = [layer.values, layer.lows ?? []].map((values) => values[step - (layer.first ?? 0)]);
      if (!Number.isFinite(value)) return [];
      const text = layer.mark === "shade" ? "" : layer.low ? `${format(low)} to ${format(value)}` : format(value);
      return [[layer.colour, present([layer.title, remark?.(layer, step)]).join(": "), text]];
    });

  function announce(step) {
    const read = valuesAt(step).map(([, title, text]) => `${title} ${text}`);
    build(holder, { "aria-valuenow": step, "aria-valuetext": [titles[step], ...read].join(", ") }, []);
  }

  function point(step) {
    tip.hidden = step < 0;
    if (step < 0) return;
    announce(step);
    tip.classList.toggle("left", 2 * step >= labels.length);
    const line = ([colour, title, text]) => el("div", {}, swatch(colour), title, el("b", {}, text));
    tip.replaceChildren(el("strong", {}, titles[step]), ...valuesAt(step).map(line));
  }

  const move = (step) => chart.view?.signal("cursor", step).runAsync();
  const now = () => Number(holder.getAttribute("aria-valuenow"));

  function keydown(event) {
    const last = labels.length - 1;
    const step = { ArrowLeft: now() - 1, ArrowRight: now() + 1, Home: 0, End: last }[event.key];
    if (step === undefined || event.altKey) return;
    event.preventDefault();
    move(Math.max(0, Math.min(step, last)));
  }

  function draw(width) {
    const input = { labels, anchor, stride, room: width };
    const values = layers.map((layer) => ({ first: 0, lows: [], ...layer }));
    const tables = data.chart.data.with(0, { name: "layers", values });
    const signals = data.chart.signals.map((signal) => ({ ...signal, value: input[signal.name] ?? signal.value }));
    chart.view?.finalize();
    chart.view = new vega.View(vega.parse({ ...data.chart, signals, data: tables, width, height }), {
      renderer: "svg",
      container: canvas,
    });
    return chart.view.addSignalListener("cursor", (_, step) => point(step)).runAsync();
  }

  const holder = el(
    "div",
    {
      class: "chart",
      style: `min-height:${height}px`,
      tabindex: 0,
      role: "slider",
      "aria-label": name,
      "aria-valuemin": 0,
      "aria-valuemax": labels.length - 1,
      keydown,
      focus: () => move(now()),
      blur: () => move(-1),
      pointerleave: (event) => event.pointerType === "mouse" && move(-1),
    },
    canvas,
    tip,
  );
  announce(anchor);
  charts.set(holder, chart);
  resizes.observe(holder);
  return holder;
}
