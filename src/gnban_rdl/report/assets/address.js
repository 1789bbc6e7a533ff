// The address holds the view, as in #list?in.store=S1&q=milk. So every control is a link, and Back and reload work.

const RUN_KEYS = ["model", "window"];

function address() {
  const [, view, query] = location.hash.match(/^#?([^?]*)\??(.*)/s);
  return { view, query: new URLSearchParams(query) };
}

const asked = (key) => address().query.get(key);
const prefixed = (prefix, pairs) => pairs.map(([column, label]) => [prefix + column, label]);
const askedLabels = (prefix) =>
  [...address().query]
    .filter(([key]) => key.startsWith(prefix))
    .map(([key, label]) => [key.slice(prefix.length), label]);

// The [column, label] of each step down into a group.
const trail = () => askedLabels("in.");

// A view of the same run. `pairs` are [key, value]; one without a value is left out.
function to(view, ...pairs) {
  const all = [...RUN_KEYS.map((key) => [key, asked(key)]), ...pairs.flat()];
  const query = new URLSearchParams(all.filter(([, value]) => value !== null && value !== undefined)).toString();
  return `#${view}${query && "?"}${query}`;
}

// This view, with some keys changed.
function changed(changes) {
  const { view, query } = address();
  for (const [key, value] of Object.entries(changes)) {
    if (value) query.set(key, value);
    else query.delete(key);
  }
  return `#${view || homeView()}?${query}`;
}

// The link with the same `key` gets the focus back after the view is drawn anew.
const link = (text, href, key, attributes = {}) => el("a", { href, "data-key": key, ...attributes }, text);
const chip = (text, href, key, chosen) => link(text, href, key, { class: "chip", "aria-current": chosen });
