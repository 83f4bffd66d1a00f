// The charts. Each one splits the runs into groups, and a click on a group filters the rest of the page by it.

/**
 * @typedef {object} Facet
 * @property {string} id The element that it is drawn in.
 * @property {string} name
 * @property {(run: Run) => string[]} groupsOf
 * @property {(groups: Map<string, Run[]>, total: number, choice: Choice) => HTMLElement[]} draw
 *
 * @typedef {object} Choice
 * @property {string | undefined} chosen
 * @property {(group: string) => void} toggle
 * @property {() => void} redraw
 *
 * @typedef {{ from: number, tick: string, label: string, isMajor: boolean }} Bin
 */

const BARS_AT_FIRST = 8;
const MORE_BARS = 20;
const MAX_BINS = 16;
/** With more bins than this, only the major ones have a tick. */
const MAX_TICKS = 8;
const NO_TOOLS = "(no tools)";

/** @type {(runs: Run[]) => Facet[]} */
function facetsFor(runs) {
  return [
    { id: "outcomes", name: "outcome", groupsOf: (run) => [run.outcome], draw: bars(outcomeBadge, true) },
    histogram("turns", "turns", turnBins(runs), (run) => run.turns),
    histogram("costs", "cost", costBins(runs), (run) => run.cost),
    { id: "anomalies", name: "anomaly", groupsOf: (run) => run.anomalies, draw: bars((name) => name, false) },
    { id: "paths", name: "tools", groupsOf: (run) => [run.path || NO_TOOLS], draw: bars(toolPath, false, meanCost) },
  ];
}

/** @type {(facet: Facet, runs: Run[], choice: Choice) => void} */
function drawFacet(facet, runs, choice) {
  /** @type {Map<string, Run[]>} */
  const groups = new Map();
  for (const run of runs) {
    for (const group of facet.groupsOf(run)) groups.get(group)?.push(run) ?? groups.set(group, [run]);
  }
  const drawn = facet.draw(groups, runs.length, choice);
  redraw(byId(facet.id), drawn.length ? drawn : [element("p", "empty", "None")]);
}

/** @type {(group: string, choice: Choice, ...children: Child[]) => HTMLButtonElement} */
function groupButton(group, choice, ...children) {
  const made = button(choice.chosen === undefined ? "" : "beside-choice", () => choice.toggle(group), ...children);
  made.ariaPressed = String(group === choice.chosen);
  return made;
}

/** The normal and the anomalous runs of a group, end to end.
 * @type {(runs: Run[], most: number) => HTMLElement} */
function stack(runs, most) {
  const anomalous = runs.filter(isAnomalous).length;
  const parts = Object.entries({ normal: runs.length - anomalous, anomalous }).filter(([, size]) => size > 0);
  const made = element("span", "stack");
  for (const [kind, size] of parts) made.appendChild(element("i", kind)).style.setProperty("--share", `${size / most}`);
  return made;
}

/** @type {(path: string) => HTMLElement} */
const toolPath = (path) => element("span", "path", path.replaceAll(">", " › ").replace(/\*(\d+)/g, " ×$1"));

/** @type {(runs: Run[]) => string} */
function meanCost(runs) {
  return `${dollars(
    sum(runs, (run) => run.cost) / runs.length,
    runs.every((run) => run.costComplete),
  )} a run`;
}

/** The largest groups, and the chosen one wherever it comes.
 * @type {(label: (group: string) => Child, byOutcome: boolean, note?: (runs: Run[]) => string) => Facet["draw"]} */
function bars(label, byOutcome, note) {
  let limit = BARS_AT_FIRST;
  return (groups, total, choice) => {
    const ranked = [...groups].sort(([one, a], [other, b]) => b.length - a.length || one.localeCompare(other));
    const shown = ranked.filter(([group], rank) => rank < limit || group === choice.chosen);
    /** @type {HTMLElement[]} */
    const rows = shown.map(([group, runs]) => {
      const row = groupButton(
        group,
        choice,
        element("span", "label", label(group)),
        stack(runs, ranked[0][1].length),
        element("span", "figure", number(runs.length)),
        element("span", "figure note", percent(runs.length, total)),
        note && element("span", "figure note extra", note(runs)),
      );
      if (byOutcome) row.dataset.outcome = group;
      return titled(row, group);
    });
    const rest = ranked.length - shown.length;
    const showMore = () => {
      limit += MORE_BARS;
      choice.redraw();
    };
    return rest ? [...rows, button("link", showMore, `and ${number(rest)} more`)] : rows;
  };
}

/** @type {(id: string, name: string, bins: Bin[], value: (run: Run) => number) => Facet} */
function histogram(id, name, bins, value) {
  return {
    id,
    name,
    groupsOf: (run) => [(bins.findLast((bin) => bin.from <= value(run)) ?? bins[0]).label],
    draw(groups, _total, choice) {
      const most = Math.max(...[...groups.values()].map((runs) => runs.length));
      return bins.map(({ tick, label, isMajor }) => {
        const runs = groups.get(label) ?? [];
        const column = stack(runs, most);
        if (runs.length) column.append(element("b", "", COMPACT.format(runs.length)));
        const hasTick = isMajor || bins.length <= MAX_TICKS;
        const made = groupButton(label, choice, column, element("span", "tick", hasTick && tick));
        made.disabled = runs.length === 0 && label !== choice.chosen;
        made.ariaLabel = `${name} ${label}: ${count(runs.length, "run")}`;
        return titled(made, made.ariaLabel);
      });
    },
  };
}

/** Even steps, with a last bin that takes the few runs far beyond the rest.
 * @type {(runs: Run[]) => Bin[]} */
function turnBins(runs) {
  const [least, usual, most] = [1e-9, 0.99, 1].map((share) => quantile(runs, (run) => run.turns, share));
  const step = Math.ceil((usual - least + 1) / (MAX_BINS - 1));
  const length = Math.min(MAX_BINS, Math.floor((most - least) / step) + 1);
  return Array.from({ length }, (_, index) => {
    const [from, to] = [least + index * step, least + (index + 1) * step - 1];
    const isMajor = (length - index) % 2 === 1;
    if (index === length - 1 && most > to) return { from, tick: `${from}+`, label: `${from} or more`, isMajor };
    return { from, tick: `${from}`, label: step === 1 ? `${from}` : `${from} to ${to}`, isMajor };
  });
}

/** Costs differ by powers of ten, so the steps are 1, 2, 5, 10, or whole powers when that makes too many.
 * @type {(runs: Run[]) => Bin[]} */
function costBins(runs) {
  const priced = runs.filter((run) => run.cost > 0);
  const [least, most] = [1e-9, 1].map((share) => quantile(priced, (run) => run.cost, share));
  /** @type {(steps: number[]) => number[]} */
  const edgesOf = (steps) => {
    const all = Array.from({ length: 14 }, (_, power) => steps.map((step) => Number(`${step}e${power - 7}`))).flat();
    return all.filter((edge, index) => edge <= most && (all[index + 1] ?? Infinity) > least);
  };
  const edges =
    [
      [1, 2, 5],
      [1, 3],
    ]
      .map(edgesOf)
      .find((found) => found.length < MAX_BINS) ?? edgesOf([1]);
  /** @type {(edge: number) => string} */
  const price = (edge) => (edge < 1 ? `${Number((edge * 100).toPrecision(1))}¢` : `$${COMPACT.format(edge)}`);
  const bins = edges.map((from, index) => {
    const label = index + 1 < edges.length ? `${price(from)} to ${price(edges[index + 1])}` : `${price(from)} or more`;
    return { from, tick: price(from), label, isMajor: from.toExponential().startsWith("1") };
  });
  const hasLower = runs.some((run) => run.cost < (edges[0] ?? Infinity));
  return hasLower ? [{ from: 0, tick: "0", label: "nothing, or no price", isMajor: false }, ...bins] : bins;
}
