// Totals, and the drill-down through the static columns.

const cubesWith = (columns) => data.cubes.filter((cube) => columns.every((column) => cube.columns.includes(column)));
const trailColumns = () => trail.map(([column]) => column);
const cellsOf = (cube) => range(cube.count).filter((cell) => inGroup(cube, cell));

// Step by step over the cells; a step that no cell knows stays NaN.
function addUp(cube, name, cells) {
  const rows = cells.map(cube.sums[name]);
  return rows.reduce((total, row) => total.map((value, i) => (Number.isNaN(value) ? row[i] : value + (row[i] || 0))));
}

function totalOf(cube, name, cells) {
  const steps = addUp(cube, name, cells);
  return steps.every(Number.isNaN) ? NaN : sum(steps);
}

function groupsBy(column) {
  const [cube] = cubesWith([...trailColumns(), column]);
  const groups = Map.groupBy(cellsOf(cube), (cell) => labelOf(cube, column, cell));
  return [...groups].map(([label, cells]) => ({ label, total: (name) => totalOf(cube, name, cells) }));
}

function showBreakdown(chosen) {
  const candidates = [...new Set(cubesWith(trailColumns()).flatMap((cube) => cube.columns))];
  const options = candidates
    .map((column) => ({ column, groups: groupsBy(column) }))
    .filter(({ groups }) => groups.length > 1)
    .sort((a, b) => a.groups.length - b.groups.length);
  if (!options.length) return fill("#breakdown");
  const { column, groups } = options.find((option) => option.column === chosen) ?? options[0];
  const rows = groups.map((group) => ({ ...group, size: group.total("forecast") })).sort((a, b) => b.size - a.size);
  const columns = [
    { title: column, cell: (group) => group.label || "(none)" },
    ...totalColumns((name, group) => group.total(name), views.actual).map((entry) => ({
      ...entry,
      minor: ["actual", "bias"].includes(entry.key),
    })),
  ];
  const descend = (group) => {
    trail.push([column, group.label]);
    showTotals();
  };
  fill(
    "#breakdown",
    panel(
      "Break it down",
      "Choose a row to look inside it.",
      el(
        "div",
        { class: "chips" },
        options.map((option) => chip(option.column, option.column === column, () => showBreakdown(option.column))),
      ),
      longGrid(columns, rows, descend),
    ),
  );
}

function totalSentence(total) {
  const gap = total("forecast") / total("recent") - 1;
  const miss = views.actual && total("bias") / total("actual");
  const outcome = Math.abs(miss) < 0.0005 ? "right" : `${percent(Math.abs(miss))} too ${miss > 0 ? "high" : "low"}`;
  const side = Math.abs(gap) < 0.0005 ? "level with" : `${percent(Math.abs(gap))} ${gap > 0 ? "above" : "below"}`;
  return [
    `${number(total("forecast"))} over ${span(context.dates.length)}`,
    Number.isFinite(gap) && `, ${side} the rate of the last ${span(data.recentSteps)}`,
    ".",
    Number.isFinite(miss) && ` It turned out ${outcome}.`,
  ];
}

function showTotals() {
  const [cube] = cubesWith(trailColumns());
  const cells = cellsOf(cube);
  const steps = (name) => cube.sums[name] && addUp(cube, name, cells);
  const total = (name) => totalOf(cube, name, cells);
  const crumbs = ["All series", ...trail.map(([column, label]) => `${column}: ${label || "(none)"}`)];
  fill(
    "#trail",
    crumbs.map((crumb, depth) => [
      depth > 0 && "›",
      depth === trail.length
        ? el("strong", {}, crumb)
        : el(
            "button",
            {
              class: "link",
              onclick: () => {
                trail.length = depth;
                showTotals();
              },
            },
            crumb,
          ),
    ]),
  );
  fill("#total-sentence", totalSentence(total));
  fill(
    "#total-chart",
    salesChart({ history: steps("history"), forecast: steps("forecast"), actual: steps("actual") }),
    views.actual &&
      total("unknown") > 0 &&
      note(
        `Unknown actuals: ${number(total("unknown"))}. ` +
          "The actual totals lack them, so a miss leaves their forecasts out too.",
      ),
  );
  const [level, ...units] = steps("units") ?? [];
  fill("#total-parts", views.level && panel("Why", "What each part adds to the usual level.", partBars(level, units)));
  showBreakdown();
  showList();
}

showTotals();
