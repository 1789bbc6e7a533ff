// The graph that a model learned between the series.

function linksView() {
  const { links, centrality, clear } = run.network;
  const weights = (rows) => [
    barColumn(
      "Size",
      rows.map((row) => row.at(-1)),
      (row) => row.at(-1),
      () => BLUE,
    ),
    { title: "Times an even share", value: (row) => row.at(-1), format: fixed(2) },
  ];
  const pair = { title: "Link", value: ([reader, source]) => `${reader} draws on ${source}` };
  return [
    heading("Which series does the model link?"),
    lead(
      links.length
        ? `The strongest link: ${pair.value(links[0])}.`
        : "No clear links: every series draws on the others about evenly.",
    ),
    note(`A link is clear when it has at least ${clear} times the weight that an even share would give it.`),
    columns(
      links.length > 0 && panel("The strongest links", null, grid([pair, ...weights(links)], links)),
      panel(
        "The most and the least central",
        "The mean weight that a series gets. It measures influence, not how easy it is to forecast.",
        grid([{ title: "Series", value: ([name]) => name }, ...weights(centrality)], centrality),
      ),
    ),
  ];
}
