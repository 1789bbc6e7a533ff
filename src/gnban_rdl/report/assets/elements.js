// Elements, numbers and dates. Text enters the page only as text nodes, never as markup.

const BLUE = "#2458c6",
  INK = "#1c2433",
  GREY = "#8a94a6",
  PALE = "#c3cad6";

function build(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node[name] = value;
    else node.setAttribute(name, value);
  }
  node.append(...children.flat(Infinity).filter((child) => child));
  return node;
}

const el = (tag, attributes = {}, ...children) => build(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const note = (...text) => el("p", { class: "note" }, text);
const swatch = (colour, shape = "") => el("i", { class: `swatch ${shape}`, style: `background:${colour}` });
const panel = (title, caption, ...content) =>
  el("div", { class: "panel" }, el("h3", {}, title), note(caption), content);
const chip = (text, chosen, onclick) => el("button", { class: "chip", "aria-pressed": chosen, onclick }, text);
const legend = (entries) =>
  el(
    "div",
    { class: "legend" },
    entries.map(({ colour, shape, title }) => el("span", {}, swatch(colour, shape), title)),
  );

function fill(selector, ...children) {
  const node = document.querySelector(selector);
  node.replaceChildren();
  build(node, {}, children);
}

// Each column is { title, cell(row), minor }; a phone leaves the minor ones out.
function grid(columns, rows, choose) {
  const kind = (column) => ({ class: column.minor ? "minor" : "" });
  const line = (row) =>
    el(
      "tr",
      choose ? { class: "choice", onclick: () => choose(row) } : {},
      columns.map((column, i) =>
        el(
          "td",
          kind(column),
          choose && i === 0 ? el("button", { class: "link" }, column.cell(row)) : column.cell(row),
        ),
      ),
    );
  return el(
    "table",
    {},
    el(
      "thead",
      {},
      el(
        "tr",
        {},
        columns.map((column) => el("th", kind(column), column.title)),
      ),
    ),
    el("tbody", {}, rows.map(line)),
  );
}

// A grid that starts short and doubles on request.
function longGrid(columns, rows, choose, shown = 10) {
  const longer = () => node.replaceWith(longGrid(columns, rows, choose, 2 * shown + 10));
  const node = el(
    "div",
    {},
    grid(columns, rows.slice(0, shown), choose),
    rows.length > shown &&
      el("button", { class: "link more", onclick: longer }, `Show more (${number(rows.length - shown)} left)`),
  );
  return node;
}

const range = (count) => Array.from({ length: count }, (_, i) => i);
const sum = (values) => values.reduce((total, value) => total + (value || 0), 0);
const largest = (values) => values.reduce((most, value) => (value > most ? value : most), 0);
const spelled = (column, label) => (/^\d+$/.test(label) ? `${column} ${label}` : label); // as Views.names does
const span = (count) => `${count} ${context.step}${count === 1 ? "" : "s"}`;

function formatter(options) {
  const format = new Intl.NumberFormat("en", options);
  return (value) => (Number.isFinite(value) ? format.format(value).replace("-", "−") : "–");
}

function bySize(options) {
  const formats = [2, 1, 0].map((digits) => formatter({ maximumFractionDigits: digits, ...options }));
  const millions = formatter({ minimumFractionDigits: 2, maximumFractionDigits: 2, ...options });
  return (value) =>
    Math.abs(value) >= 1e6
      ? `${millions(value / 1e6)}M`
      : formats[(Math.abs(value) >= 10) + (Math.abs(value) >= 100)](value);
}

const number = bySize({});
const signed = bySize({ signDisplay: "exceptZero" });
const compact = formatter({ notation: "compact", maximumSignificantDigits: 3 });
const percent = formatter({ style: "percent", minimumFractionDigits: 1 });
const signedPercent = formatter({ style: "percent", maximumFractionDigits: 0, signDisplay: "exceptZero" });
const twoDecimals = formatter({ minimumFractionDigits: 2, maximumFractionDigits: 2 });
const threeDecimals = formatter({ minimumFractionDigits: 3, maximumFractionDigits: 3 });

function change(difference, reference) {
  return [signed(difference), reference > 0 && el("small", {}, signedPercent(difference / reference))];
}

function dateFormatter(options) {
  const format = new Intl.DateTimeFormat("en-GB", { timeZone: "UTC", month: "short", ...options[context.step] });
  return (date) => format.format(new Date(date)).replace(",", "");
}

const longDate = dateFormatter({
  day: { weekday: "short", day: "numeric", year: "numeric" },
  week: { day: "numeric", year: "numeric" },
  month: { year: "numeric" },
});
const shortDate = dateFormatter({
  day: { day: "numeric" },
  week: { day: "numeric", year: "numeric" },
  month: { year: "numeric" },
});
const between = (first, last) => (first === last ? longDate(first) : `${longDate(first)} to ${longDate(last)}`);
const allDates = [...context.past, ...context.dates];

// Rows are [colour, label, value].
function showTip(holder, event, title, rows) {
  const tip = holder.querySelector(".tip") ?? holder.appendChild(el("div", { class: "tip" }));
  tip.replaceChildren(
    el("strong", {}, title),
    ...rows.map(([colour, label, value]) =>
      el("div", {}, colour && swatch(colour), el("span", {}, label), el("b", {}, value)),
    ),
  );
  const box = holder.getBoundingClientRect();
  const x = event.clientX - box.left;
  const left = x > box.width / 2 ? x - tip.offsetWidth - 14 : x + 14;
  tip.style.left = `${Math.max(0, Math.min(left, box.width - tip.offsetWidth))}px`;
  tip.style.top = `${Math.min(event.clientY - box.top - 20, box.height - tip.offsetHeight)}px`;
}

// A chart that `draw(width, holder)` makes anew whenever its width changes.
function responsive(height, draw) {
  const holder = el("div", { class: "chart", style: `min-height:${height}px` });
  holder.onpointerleave = (event) => event.pointerType === "mouse" && holder.querySelector(".tip")?.remove();
  let drawn = 0;
  new ResizeObserver(() => {
    if (holder.clientWidth === drawn || !holder.clientWidth) return;
    drawn = holder.clientWidth;
    holder.replaceChildren(draw(drawn, holder));
  }).observe(holder);
  return holder;
}

// A finger does not leave a chart as a mouse does, so the next touch clears its tip.
addEventListener("pointerdown", () => document.querySelectorAll(".tip").forEach((tip) => tip.remove()), true);
