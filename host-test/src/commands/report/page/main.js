// Reads the data, and redraws the page whenever a filter changes.

/** @type {Overview} */
const overview = JSON.parse(byId("overview-data").textContent ?? "");
/** @type {Run[]} */
const allRuns = overview.runs.map((run, index) => {
  const words = [
    run.trace,
    run.outcome,
    run.path,
    ...run.tools,
    ...run.anomalies,
    ...run.models,
    ...Object.values(run.labels),
  ];
  return { ...run, index, words: words.join(" ").toLowerCase() };
});
const facets = facetsFor(allRuns);
/** The group that is chosen in each chart. @type {Map<Facet, string>} */
const choices = new Map();
const search = /** @type {HTMLInputElement} */ (byId("search"));
/** @type {RunList} */
const list = new RunList((run) => openPanel(run, list.runs));

/** @type {(facet: Facet, group: string) => void} */
function toggle(facet, group) {
  if (choices.get(facet) === group) choices.delete(facet);
  else choices.set(facet, group);
  update();
}

/** @type {() => void} */
function update() {
  const words = search.value.toLowerCase().split(/\s+/);
  const found = allRuns.filter((run) => words.every((word) => run.words.includes(word)));
  /** A chart ignores its own choice, so that its other groups can still be seen and chosen.
   * @type {(ignored?: Facet) => Run[]} */
  const chosen = (ignored) => {
    const filters = [...choices].filter(([facet]) => facet !== ignored);
    return found.filter((run) => filters.every(([facet, group]) => facet.groupsOf(run).includes(group)));
  };
  for (const facet of facets) {
    /** @type {Choice} */
    const choice = { chosen: choices.get(facet), toggle: (group) => toggle(facet, group), redraw: update };
    drawFacet(facet, chosen(facet), choice);
  }
  const chips = [...choices].map(([facet, group]) =>
    titled(
      button("chip", () => toggle(facet, group), element("span", "", `${facet.name}: ${group}`)),
      "Remove this filter",
    ),
  );
  redraw(byId("chips"), chips);
  const runs = chosen();
  drawFigures(runs);
  list.show(runs);
}

/** @type {(runs: Run[]) => void} */
function drawFigures(runs) {
  const anomalous = runs.filter(isAnomalous).length;
  const incomplete = runs.filter((run) => !run.costComplete).length;
  const [cost, input] = [sum(runs, (run) => run.cost), sum(runs, (run) => run.tokens.in)];
  const costNote = incomplete
    ? `${count(incomplete, "run")} not fully priced`
    : `${percent(
        sum(runs.filter(isAnomalous), (run) => run.cost),
        cost,
      )} on anomalous runs`;
  /** @type {(label: string, value: (run: Run) => number, format: (value: number) => string) => HTMLElement} */
  const spread = (label, value, format) =>
    figure(label, format(quantile(runs, value, 0.5)), `p95 ${format(quantile(runs, value, 0.95))}`);
  byId("figures").replaceChildren(
    figure("Runs", number(runs.length), runs.length < allRuns.length ? `of ${number(allRuns.length)}` : ""),
    figure("Anomalous", number(anomalous), `${percent(anomalous, runs.length)} of runs`),
    figure("Total cost", dollars(cost, incomplete === 0), costNote),
    spread(
      "Median cost",
      (run) => run.cost,
      (value) => dollars(value, incomplete === 0),
    ),
    spread("Median time", (run) => run.ms, duration),
    figure(
      "Tokens in",
      COMPACT.format(input),
      `${percent(
        sum(runs, (run) => run.tokens.cached),
        input,
      )} cached`,
    ),
  );
}

/** @type {() => void} */
function drawAbout() {
  /** @type {(names: string[]) => string} */
  const some = (names) => names.slice(0, 3).join(", ") + (names.length > 3 ? ` and ${names.length - 3} more` : "");
  const period = new Set([allRuns[0], allRuns[allRuns.length - 1]].map((run) => moment(run.started).slice(0, 16)));
  const parts = [
    some(overview.sources),
    `${[...period].join(" to ")} UTC`,
    `rules ${some(overview.rules)}`,
    `prices ${some(overview.prices)}`,
    `plugin ${some(overview.plugin)}`,
  ];
  byId("about").replaceChildren(...parts.map((part) => element("bdi", "", part)));
}

/** @type {() => void} */
function openNamedRun() {
  const prefix = location.hash.slice(1).toLowerCase();
  const run = prefix && allRuns.find((one) => [one.trace, significantId(one.trace)].some((id) => id.startsWith(prefix)));
  if (run) openPanel(run, list.runs);
}

search.addEventListener("input", update);
addEventListener("hashchange", openNamedRun);
drawAbout();
update();
openNamedRun();
