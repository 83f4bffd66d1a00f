// One run, in a panel over the page. The address's fragment names it, so it can be linked to.

const panel = /** @type {HTMLDialogElement} */ (byId("panel"));

/** `neighbours` are the runs that the arrows step through.
 * @type {(run: Run, neighbours: Run[]) => void} */
function openPanel(run, neighbours) {
  /** @type {Detail} */
  const detail = JSON.parse(byId(`run-${run.index}`).textContent ?? "");
  const waterfall = new Waterfall(detail);
  const place = neighbours.indexOf(run);
  /** @type {(by: number) => (() => void) | false} */
  const step = (by) => place >= 0 && place + by in neighbours && (() => openPanel(neighbours[place + by], neighbours));

  const title = element("h2", "", outcomeBadge(run.outcome), element("span", "id", run.trace));
  title.id = "panel-title";
  const controls = [
    signButton("↑", "Previous run", step(-1)),
    signButton("↓", "Next run", step(1)),
    signButton("×", "Close", () => panel.close()),
  ];
  const labels = Object.entries(run.labels).map(([name, value]) => `${name} ${value}`);
  const figures = element(
    "dl",
    "figures",
    figure("Cost", dollars(run.cost, run.costComplete), run.models.join(", ")),
    figure("Turns", number(run.turns), count(detail.tools.length, "tool call")),
    figure("Tokens in", number(run.tokens.in), `${percent(run.tokens.cached, run.tokens.in)} cached`),
    figure("Tokens out", number(run.tokens.out)),
    figure("Time", duration(run.ms)),
  );
  const content = element(
    "div",
    "content",
    element("p", "note", ...[`${moment(run.started)} UTC`, ...labels].map((text) => element("bdi", "", text))),
    figures,
    decisions(run, detail, waterfall),
    waterfall.element,
  );
  redraw(panel, [element("header", "", title, ...controls), content]);
  if (!panel.open) {
    panel.showModal();
    controls[2].focus();
  }
  history.replaceState(null, "", `#${run.trace}`);
}

/** Each decision, with the rule that made it.
 * @type {(run: Run, detail: Detail, waterfall: Waterfall) => HTMLElement} */
function decisions(run, { why }, waterfall) {
  /** @type {(title: string, decision: Child, reason?: Reason) => HTMLElement[]} */
  const line = (title, decision, reason) => {
    const span = reason?.span_id;
    const because = reason?.rule ? [element("code", "", reason.rule), element("bdi", "note", reason.detail)] : [];
    const toSpan = !!span && button("link", () => waterfall.reveal(span), "Show the span");
    return [element("dt", "", title), element("dd", "", decision, ...because, toSpan)];
  };
  const others = run.anomalies.filter((name) => name !== run.outcome);
  const lines = [
    line("Outcome", outcomeBadge(run.outcome), why.outcome),
    ...others.map((name) => line("Anomaly", element("span", "tag", name), why.anomalies[name])),
    run.costComplete ? [] : line("Cost", element("span", "", "incomplete"), why.cost),
    run.payloads === "none" ? [] : line("Payloads", element("span", "", run.payloads), why.retention),
    run.path ? line("Tools", toolPath(run.path)) : [],
  ];
  return element("dl", "decisions", ...lines.flat());
}

panel.addEventListener("close", () => panel.open || history.replaceState(null, "", location.href.split("#")[0]));
panel.addEventListener("mousedown", (event) => event.target === panel && panel.close());
