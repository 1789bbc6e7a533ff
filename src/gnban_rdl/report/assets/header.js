// What stands above every view: what was forecast, the choice of run, a scenario's changes and the data's health.

const findRun = (model, origin) =>
  data.runs.find(({ context }) => context.model === model && context.origin === origin);

function askedRun() {
  const { model, origin } = data.runs[0].context;
  return findRun(asked("model") ?? model, asked("window") ?? origin) ?? data.runs[0];
}

function period({ fullDates, shown } = context) {
  return [...new Set([fullDates[shown], fullDates.at(-1)])].join(" to ");
}

function subtitle() {
  const rolls =
    context.ahead > context.horizon
      ? `, made anew every ${context.horizon > 1 ? span(context.horizon) : context.noun}`
      : "";
  const count = data.single ? "" : ` for ${number(context.series)} series`;
  return `${measure()}${count}, ${period()}, by ${context.model}${rolls}`;
}

function tabs(view) {
  const tab = (name, title) =>
    link(title, to(name), `tab ${name}`, { "aria-current": name === (view === "series" ? "list" : view) && "page" });
  return [
    tab("totals", "Totals"),
    tab("list", "Series"),
    tab("accuracy", "Accuracy"),
    run.network && tab("links", "Links"),
  ];
}

// Where the other choice has no such run, it changes too.
function picker(title, key, text) {
  const runs = data.runs.toSorted((a, b) => a.context.origin.localeCompare(b.context.origin));
  const choices = new Map(runs.map((other) => [other.context[key], other.context]));
  function change({ target }) {
    const wanted = { ...context, [key]: target.value };
    const { model, origin } = findRun(wanted.model, wanted.origin) ? wanted : choices.get(target.value);
    location.hash = changed({ model, window: origin });
  }
  const option = ([value, other]) => el("option", { value, selected: value === context[key] }, text(other));
  return (
    choices.size > 1 && el("label", {}, title, el("select", { change, "data-key": key }, [...choices].map(option)))
  );
}

function scenarioNotice() {
  const items = [...context.scenario, ...context.cautions.map((text) => el("strong", {}, text))];
  return el(
    "div",
    { class: "notice scenario" },
    el("strong", {}, "This is a scenario, not the forecast."),
    el(
      "ul",
      {},
      items.map((item) => el("li", {}, item)),
    ),
  );
}

function healthNotice(open) {
  const { findings, notes } = run;
  const state = `Data health: ${findings.length || "no"} ${findings.length === 1 ? "finding" : "findings"}`;
  if (!findings.length && !notes.length) return el("p", { class: "notice" }, state);
  return el(
    "details",
    { class: `notice ${findings.length ? "findings" : ""}`, open: open && findings.length > 0 },
    el("summary", {}, state, notes.length > 0 && `, ${notes.length} routine ${notes.length === 1 ? "note" : "notes"}`),
    el(
      "ul",
      {},
      [...findings, ...notes].map((text) => el("li", {}, text)),
    ),
  );
}

function showHeader(view) {
  fill("subtitle", subtitle());
  fill("tabs", !data.single && tabs(view));
  fill(
    "pickers",
    picker("Model", "model", (other) => other.model),
    picker("Window", "origin", period),
  );
  fill(
    "notices",
    context.scenario && scenarioNotice(),
    !data.single && healthNotice(view === homeView() && !trail().length),
  );
}
