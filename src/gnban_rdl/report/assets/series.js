// One series, with the way to its neighbours in the list that it was opened from.

function seriesControls(row) {
  const rows = listedRows();
  const at = rows.indexOf(row);
  const neighbour = (text, key, other) =>
    other === undefined ? el("span", { class: "off" }, text) : link(text, seriesAddress(other), key);
  const enough = at >= shownRows() ? [["rows", at + 1]] : []; // so that the list shows this row
  const back = to(
    "list",
    listAddress().filter(([key]) => key !== "rows" || !enough.length),
    enough,
  );
  return el(
    "nav",
    { class: "toolbar controls stepper", "aria-label": "This list" },
    at >= 0 && [
      neighbour("‹ Previous", "previous", rows[at - 1]),
      el("span", { class: "note" }, `${chosenList().title}: ${number(at + 1)} of ${number(rows.length)}`),
      neighbour("Next ›", "next", rows[at + 1]),
    ],
    link("✕", back, "close", { class: "close", "aria-label": "Close" }),
  );
}

function stockoutWarning(row) {
  const { run: length, run_open, run_selling, run_seen, lost } = series.numbers;
  return (
    length[row] > 0 &&
    warning(
      `Suspected stock-out, ${run_open[row] ? "still open" : "now over"}: no sale for ${span(length[row])} from `,
      `${series.text("since", row)}. Before that it sold on ${run_selling[row]} of ${span(run_seen[row])}, `,
      `and at that rate it would have sold about ${brief(lost[row])}.`,
    )
  );
}

function withoutCharts(labels) {
  const name = labels.map((pair) => pair.join("=")).join(",");
  if (run !== data.runs[0])
    return note("This page holds no charts for this series. Its forecast is in forecast.parquet.");
  return [
    note("This page holds no charts for this series. For its full view, run this in the report's folder:"),
    el("pre", {}, `gnban explain . --series '${name.replaceAll("'", "'\\''")}'`),
  ];
}

async function seriesView() {
  const wanted = askedLabels("is.");
  const row = data.single ? 0 : range(series.count).find((row) => series.has(wanted, row));
  if (row === undefined) {
    return [seriesControls(row), heading(joined(wanted)), note("This page does not list such a series.")];
  }
  const [detail, ids] = [await series.detail(row), labelsOf(context.ids, row)];
  const plan = (title, columns) => columns.length > 0 && panel(title, null, tiles(...asTiles(columns, row)));
  return [
    !data.single && seriesControls(row),
    heading([nameOf(row), badges(row)]),
    note(
      labelsOf(attributeColumns(), row)
        .map((pair) => groupName([pair]))
        .join(" · "),
    ),
    detail && lead(detail.sentence),
    stockoutWarning(row),
    figureTiles(series, row),
    detail ? salesChart(series, detail, nameOf(row)) : withoutCharts(ids),
    plan("Order", orderColumns()),
    plan("Price response", priceColumns()),
    detail && [causesPanels(series, row, detail), stepTable(series, row, detail, nameOf(row), ids)],
  ];
}
