// The sortable list of runs. It holds one page of rows, however many runs there are.

/**
 * @typedef {object} Column
 * @property {string} title
 * @property {string} className
 * @property {(run: Run) => string | number} order
 * @property {(run: Run) => Child} cell
 */

const ROWS_PER_PAGE = 50;

/** @type {Column[]} */
const COLUMNS = [
  { title: "Trace", className: "id", order: (run) => run.trace, cell: traceLink },
  { title: "Started (UTC)", className: "note extra", order: (run) => run.index, cell: (run) => moment(run.started) },
  { title: "Agent", className: "cut extra", order: (run) => run.labels.agent ?? "", cell: (run) => run.labels.agent },
  {
    title: "Tenant",
    className: "cut extra",
    order: (run) => run.labels.tenant ?? "",
    cell: (run) => run.labels.tenant,
  },
  { title: "Outcome", className: "", order: (run) => run.outcome, cell: (run) => outcomeBadge(run.outcome) },
  { title: "Turns", className: "figure", order: (run) => run.turns, cell: (run) => number(run.turns) },
  { title: "Tokens", className: "figure extra", order: allTokens, cell: (run) => number(allTokens(run)) },
  { title: "Cost", className: "figure", order: (run) => run.cost, cell: (run) => dollars(run.cost, run.costComplete) },
  { title: "Time", className: "figure", order: (run) => run.ms, cell: (run) => duration(run.ms) },
  { title: "Anomalies", className: "", order: (run) => run.anomalies.length, cell: anomalyTags },
  { title: "Tools", className: "rest", order: (run) => run.path, cell: (run) => titled(toolPath(run.path), run.path) },
];

/** @type {(run: Run) => number} */
function allTokens(run) {
  return run.tokens.in + run.tokens.out;
}

/** @type {(run: Run) => HTMLElement} */
function traceLink(run) {
  const link = element("a", "", significantId(run.trace).slice(0, 12));
  link.href = `#${run.trace}`;
  link.addEventListener("click", (event) => {
    const opensElsewhere = event.ctrlKey || event.metaKey || event.shiftKey;
    if (opensElsewhere) event.stopPropagation();
    else event.preventDefault();
  });
  return link;
}

/** The outcome has a column of its own.
 * @type {(run: Run) => HTMLElement} */
function anomalyTags(run) {
  const others = run.anomalies.filter((name) => name !== run.outcome);
  return element("span", "", ...others.map((name) => element("span", "tag", name)));
}

class RunList {
  /** In the order shown. @type {Run[]} */
  runs = [];
  column = COLUMNS[1];
  descending = true;
  page = 0;

  /** @param {(run: Run) => void} open */
  constructor(open) {
    this.open = open;
  }

  /** @param {Run[]} runs */
  show(runs) {
    const { order } = this.column;
    const sign = this.descending ? -1 : 1;
    this.runs = runs.toSorted((one, other) => {
      const [a, b] = [order(one), order(other)];
      return a === b ? other.index - one.index : a < b ? -sign : sign;
    });
    this.turnTo(0);
  }

  /** Numbers start with the largest. @param {Column} column */
  sortBy(column) {
    const isNumber = this.runs.some((run) => typeof column.order(run) === "number");
    this.descending = column === this.column ? !this.descending : isNumber;
    this.column = column;
    this.show(this.runs);
  }

  /** @param {number} page */
  turnTo(page) {
    this.page = page;
    const from = page * ROWS_PER_PAGE;
    const shown = this.runs.slice(from, from + ROWS_PER_PAGE);
    const [head, body] = byId("runs").children;
    redraw(head, [element("tr", "", ...COLUMNS.map((column) => this.heading(column)))]);
    body.replaceChildren(...shown.map((run) => this.row(run)));
    byId("no-runs").hidden = shown.length > 0;

    const range = `${number(from + 1)}–${number(from + shown.length)} of ${number(this.runs.length)}`;
    const pager = [
      element("span", "note", range),
      signButton("‹", "Previous page", page > 0 && (() => this.turnTo(page - 1))),
      signButton("›", "Next page", from + shown.length < this.runs.length && (() => this.turnTo(page + 1))),
    ];
    redraw(byId("pager"), this.runs.length > ROWS_PER_PAGE ? pager : []);
  }

  /** @param {Column} column @returns {HTMLElement} */
  heading(column) {
    const cell = element(
      "th",
      column.className,
      button("", () => this.sortBy(column), column.title),
    );
    if (column === this.column) cell.ariaSort = this.descending ? "descending" : "ascending";
    return cell;
  }

  /** @param {Run} run @returns {HTMLElement} */
  row(run) {
    const row = element("tr", "", ...COLUMNS.map((column) => element("td", column.className, column.cell(run))));
    row.addEventListener("click", () => this.open(run));
    return row;
  }
}
