// Draws the view that the address names, and keeps the reader's place.

const VIEWS = new Map(
  Object.entries({ totals: totalsView, list: listView, series: seriesView, accuracy: accuracyView, links: linksView }),
);
const main = document.getElementById("view");
const keyed = (key) => [...document.querySelectorAll("[data-key]")].find((node) => node.dataset.key === key);

function homeView() {
  if (data.single) return "series";
  if (data.overTime) return "accuracy";
  return ["orders", "price"].includes(lists()[0].id) ? "list" : "totals";
}

function askedView() {
  const { view } = address();
  return VIEWS.has(view) && !data.single && (view !== "links" || run.network) ? view : homeView();
}

// Drawings wait for each other, so that a slow one cannot overwrite a later one.
let queue = Promise.resolve();
let waiting = 0;

function inTurn(draw) {
  main.ariaBusy = ++waiting > 0;
  queue = queue
    .then(draw)
    .catch(reportError)
    .then(() => (main.ariaBusy = --waiting > 0));
}

// A new place starts at its top; within a place, the control that was used keeps the focus.
function focusAfter(before, now, key) {
  const title = main.querySelector("h2");
  if (before.place === now.place) {
    const stand = key === "more" ? main.querySelector(".cards tbody tr:last-child a") : title;
    return (keyed(key) ?? stand).focus({ preventScroll: true });
  }
  scrollTo(0, 0);
  const row = before.view === "series" && now.view !== "series" && keyed(before.series);
  const stepper = now.view === "series" && ["next", "previous"].includes(key) && keyed(key);
  (row || stepper || title).focus();
}

let last = null;

async function show() {
  const key = document.activeElement?.dataset.key;
  await openRun(askedRun());
  const [view, labels] = [askedView(), askedLabels("is.")];
  const content = await VIEWS.get(view)();
  showHeader(view);
  fill("view", content);
  document.title = `${main.querySelector("h2").textContent} · ${context.task}`;
  await drawCharts();
  const now = { view, series: seriesKey(labels), place: JSON.stringify([view, trail(), labels]) };
  if (last) focusAfter(last, now, key);
  last = now;
}

// A click anywhere in a row follows its link. The second click of a double click would land on the next view's row.
main.addEventListener("click", (event) => {
  const row = event.target.closest(".cards tbody tr");
  if (event.detail > 1 && !event.target.closest(".stepper a:not(.close), summary")) return event.preventDefault();
  if (row && !event.target.closest("a") && getSelection().isCollapsed) row.querySelector("a")?.click();
});
addEventListener("keydown", (event) => event.key === "Escape" && keyed("close")?.click());
addEventListener("hashchange", () => inTurn(show));
history.scrollRestoration = "manual";
inTurn(show);
