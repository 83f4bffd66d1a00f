// A run's spans against time. A span opens to show its call, its error and its payloads.

const SPANS_AT_ONCE = 500;
const MAX_INDENT = 12;

/** @type {Record<string, string | undefined>} */
const PRICE_SOURCES = { rules: "the rules' price", table: "the price table", span: "as the span reported" };

class Waterfall {
  rows = element("div", "rows");
  /** The spans that are drawn: a run can have 100,000. */
  from = 0;
  to = 0;

  /** @param {Detail} detail */
  constructor(detail) {
    this.detail = detail;
    this.length = detail.spans.reduce((latest, span) => Math.max(latest, span.start + span.ms), 0);
    const marks = [0, 0.5, 1].map((share) => element("span", "", duration(share * this.length)));
    const heading = element(
      "div",
      "line note",
      element("span", "", count(detail.spans.length, "span")),
      element("span", "axis", ...marks),
      element("span", "figure", "Time"),
      element("span", "figure tokens", "In → out"),
      element("span", "figure", "Cost"),
    );
    this.element = element("div", "waterfall", heading, this.rows);
    this.drawFrom(0);
  }

  /** @param {number} from */
  drawFrom(from) {
    [this.from, this.to] = [from, from];
    const earlier = button("more", () => this.drawFrom(0), `Back to the start (${count(from, "span")})`);
    this.rows.replaceChildren(...(from > 0 ? [earlier] : []));
    this.drawMore();
  }

  drawMore() {
    const next = this.detail.spans.slice(this.to, this.to + SPANS_AT_ONCE);
    this.to += next.length;
    this.rows.append(...next.map((span) => this.row(span)));
    const left = this.detail.spans.length - this.to;
    if (left === 0) return;
    const more = button("more", () => (more.remove(), this.drawMore()), `Show more (${count(left, "span")} left)`);
    this.rows.append(more);
  }

  /** Opens a span, and scrolls to it. @param {string} id */
  reveal(id) {
    const index = this.detail.spans.findIndex((span) => span.id === id);
    if (index < 0) return;
    if (index < this.from || index >= this.to) this.drawFrom(Math.max(0, index - SPANS_AT_ONCE / 2));
    const row = this.rows.querySelectorAll("details")[index - this.from];
    row.open = true;
    row.querySelector("summary")?.focus({ preventScroll: true });
    row.scrollIntoView({ block: "center" });
  }

  /** @param {Span} span @returns {HTMLElement} */
  row(span) {
    const { call, tool, merged } = this.entryOf(span);
    const own = merged ? undefined : call;
    const failed = span.error !== undefined || call?.failed || tool?.ok === false;
    const subject = merged ? "merged" : (call?.model ?? tool?.name);
    const anomalies = Object.entries(this.detail.why.anomalies).filter(([, why]) => why.span_id === span.id);
    const name = element(
      "span",
      "name",
      element("bdi", "", span.name),
      !!subject && !span.name.includes(subject) && element("bdi", merged ? "note" : "note subject", subject),
      ...anomalies.map(([anomaly]) => element("span", "tag", anomaly)),
    );
    name.style.setProperty("--depth", `${Math.min(span.depth, MAX_INDENT)}`);
    const bar = element("i", failed ? "failed" : merged ? "merged" : "");
    bar.dataset.kind = span.kind ?? "ordinary";
    bar.style.setProperty("--start", `${span.start / (this.length || 1)}`);
    bar.style.setProperty("--length", `${span.ms / (this.length || 1)}`);

    const summary = element(
      "summary",
      "line",
      titled(name, span.name),
      element("span", "track", bar),
      element("span", "figure note", duration(span.ms)),
      element("span", "figure tokens", own?.tokens && `${number(own.tokens.in)} → ${number(own.tokens.out)}`),
      element("span", "figure", own && callCost(own)),
    );
    const links = (span.payloads ?? []).map((payload) => this.payload(payload));
    const row = element("details", "", summary);
    row.addEventListener("toggle", () => row.append(this.facts(span)), { once: true });
    if (links.length === 0) return row;
    const payloads = element("div", "payloads", ...links);
    payloads.style.setProperty("--depth", name.style.getPropertyValue("--depth"));
    return element("div", "", row, payloads);
  }

  /** `merged` is for a span that recorded a call again.
   * @param {Span} span @returns {{ call?: Call, tool?: Tool, merged: boolean }} */
  entryOf(span) {
    const call = span.call === undefined ? undefined : this.detail.calls[span.call];
    const tool = span.tool === undefined ? undefined : this.detail.tools[span.tool];
    return { call, tool, merged: ((call ?? tool)?.span_ids[0] ?? span.id) !== span.id };
  }

  /** @param {Span} span @returns {HTMLElement} */
  facts(span) {
    const { call, tool, merged } = this.entryOf(span);
    const ids = (call ?? tool)?.span_ids ?? [];
    const others = ids.filter((id) => id !== span.id).join(", ");
    const source = PRICE_SOURCES[call?.priced_by ?? ""];
    /** @type {[string, string | false | undefined][]} */
    const facts = [
      ["Name", span.name],
      ["Span", `${span.id}, ${span.kind ?? "not an agent span"}, from ${duration(span.start)}`],
      ["Error", span.error === "" ? "(no message)" : span.error],
      ["Model", call && [call.model ?? "unknown", call.provider].filter(Boolean).join(", by ")],
      ["Tokens", call?.tokens && describeTokens(call.tokens)],
      ["Cost", call && [callCost(call), source].filter(Boolean).join(", ")],
      ["Tool", tool && `${tool.name}${tool.ok ? "" : ", failed"}`],
      ["Merged", !!others && `One call with ${others}. The figures of ${merged ? ids[0] : "this span"} count.`],
      ...(span.payloads ?? []).map((it) => /** @type {[string, string]} */ ([it.key, this.addressOf(it)])),
    ];
    const known = facts.filter(([, value]) => value);
    return element(
      "dl",
      "facts",
      ...known.flatMap(([name, value]) => [element("dt", "", name), element("dd", "", value)]),
    );
  }

  /** @param {Payload} payload @returns {string} */
  addressOf(payload) {
    return this.detail.folders[payload.folder].address + payload.file;
  }

  /** @param {Payload} payload @returns {HTMLElement} */
  payload(payload) {
    const { href, deleted } = this.detail.folders[payload.folder];
    const label = [element("bdi", "", payload.key), payload.size !== undefined && ` ${bytes(payload.size)}`];
    if (deleted) return titled(element("s", "", ...label), "Deleted by retention");
    if (!href) return titled(element("span", "", ...label), this.addressOf(payload));
    const link = titled(element("a", "", ...label), this.addressOf(payload));
    return Object.assign(link, { href: href + payload.file, target: "_blank", rel: "noreferrer" });
  }
}

/** @type {(call: Call) => string} */
function callCost(call) {
  if (call.cost_usd !== undefined) return dollars(call.cost_usd);
  return call.tokens ? "no price" : "no usage";
}

/** @type {(tokens: Tokens) => string} */
function describeTokens(tokens) {
  /** @type {(parts: Record<string, number>) => string} */
  const within = (parts) => {
    const some = Object.entries(parts).filter(([, part]) => part > 0);
    return some.length ? ` (${some.map(([name, part]) => `${number(part)} ${name}`).join(", ")})` : "";
  };
  const cache = within({ cached: tokens.cached, "written to the cache": tokens.cache_write });
  return `${number(tokens.in)} in${cache}, ${number(tokens.out)} out${within({ reasoning: tokens.reasoning })}`;
}
