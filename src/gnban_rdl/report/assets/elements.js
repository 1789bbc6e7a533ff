// Elements and numbers. Text enters the page only as text nodes, never as markup.

const BLUE = "#2458c6";
const GREY = "#7c8698";

const present = (items) => items.flat(Infinity).filter((item) => item);

// An attribute that is a function listens for the event of its name.
function build(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else if (value !== undefined && value !== false) node.setAttribute(name, value);
  }
  node.append(...present(children));
  return node;
}

const el = (tag, attributes = {}, ...children) => build(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const fill = (id, ...children) => document.getElementById(id).replaceChildren(...present(children));

const note = (...text) => el("p", { class: "note" }, text);
const warning = (...text) => el("p", { class: "warning" }, text);
const lead = (text, tone) => el("p", { class: tone ? `lead verdict ${tone}` : "lead" }, text);
const heading = (text) => el("h2", { tabindex: -1 }, context.scenario && el("mark", {}, "Scenario"), text);
const swatch = (colour) => el("i", { class: "swatch", style: `background:${colour}` });
const columns = (...panels) => el("div", { class: "columns" }, panels);
const panel = (title, caption, ...content) =>
  el("section", { class: "panel" }, el("h3", {}, title), caption && note(caption), content);

const NARROW_CHARACTERS = 8; // a longer figure takes two places on a phone
const widthOf = (text) => text.length > NARROW_CHARACTERS && "wide";

// Each is [label, figure, note].
function tiles(...facts) {
  const tile = ([label, figure, remark]) =>
    el(
      "div",
      {},
      el("dt", {}, label),
      el("dd", { class: widthOf(figure) }, figure),
      remark && el("dd", { class: "note" }, remark),
    );
  return el("dl", { class: "tiles" }, facts.filter((fact) => fact).map(tile));
}

const range = (count) => Array.from({ length: count }, (_, i) => i);
const capital = (text) => text[0].toUpperCase() + text.slice(1);
const spelled = (column, label) => (/^\d+$/.test(label) ? `${column} ${label}` : label); // as views.name_of does
const span = (count) => `${number(count)} ${count === 1 ? context.noun : context.plural}`;

function formatter(options) {
  const format = new Intl.NumberFormat("en", options);
  return (value) => (Number.isFinite(value) ? format.format(value) : "–");
}

const number = formatter({ maximumFractionDigits: 6, signDisplay: "negative" });
const signed = formatter({ maximumFractionDigits: 6, signDisplay: "exceptZero" });
const signedPercent = formatter({
  style: "unit",
  unit: "percent",
  maximumFractionDigits: 0,
  signDisplay: "exceptZero",
});
const round = (value, decimals) => Number(value.toFixed(decimals));
const fixed =
  (decimals, unit = "") =>
  (value) =>
    Number.isFinite(value) ? value.toFixed(decimals) + unit : "–";
const percent = fixed(1, "%");
const share = (part, whole) => (whole > 0 ? 100 * (part / whole) : NaN);

// For a value that no other must add up with: three digits, and all of its whole part.
const brief = (value) => number(Math.abs(value) >= 100 ? Math.round(value) : round(Number(value.toPrecision(3)), 3));
