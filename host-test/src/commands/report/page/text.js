// Elements and numbers. Every string becomes a text node: nothing on this page is parsed as HTML.

/** @typedef {Node | string | false | undefined} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {Child[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
function element(tag, className = "", ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children.filter((child) => child !== false && child !== undefined));
  return made;
}

/** @type {(className: string, onClick: () => void, ...children: Child[]) => HTMLButtonElement} */
function button(className, onClick, ...children) {
  const made = element("button", className, ...children);
  made.addEventListener("click", onClick);
  return made;
}

/** @type {<Made extends HTMLElement>(made: Made, title: string) => Made} */
function titled(made, title) {
  made.title = title;
  return made;
}

/** A button with a sign on it, and a name for those who cannot see that.
 * @type {(sign: string, name: string, onClick: (() => void) | false) => HTMLButtonElement} */
function signButton(sign, name, onClick) {
  const made = titled(button("sign", onClick || (() => {}), sign), name);
  made.ariaLabel = name;
  made.disabled = !onClick;
  return made;
}

/** @type {(id: string) => HTMLElement} */
function byId(id) {
  const found = document.getElementById(id);
  if (!found) throw new Error(`the page has no #${id}`);
  return found;
}

/** Replaces what `parent` holds. The keyboard's focus goes to the button that takes the old one's place.
 * @type {(parent: Element, children: Node[]) => void} */
function redraw(parent, children) {
  const focused = [...parent.querySelectorAll("button")].findIndex((one) => one === document.activeElement);
  parent.replaceChildren(...children);
  parent.querySelectorAll("button")[focused]?.focus({ preventScroll: true });
}

/** @type {(label: string, value: string, note?: string) => HTMLElement} */
function figure(label, value, note) {
  return element("div", "", element("dt", "", label), element("dd", "", value), !!note && element("dd", "note", note));
}

/** @type {(outcome: string) => HTMLElement} */
function outcomeBadge(outcome) {
  const badge = element("span", "outcome", outcome);
  badge.dataset.outcome = outcome;
  return badge;
}

const WHOLE = new Intl.NumberFormat("en-US");
const COMPACT = new Intl.NumberFormat("en-US", { notation: "compact", maximumFractionDigits: 1 });
const CENTS = new Intl.NumberFormat("en-US", { minimumFractionDigits: 2, maximumFractionDigits: 2 });

/** @type {(value: number) => string} */
const number = (value) => WHOLE.format(value);

/** @type {(value: number, noun: string) => string} */
const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;

/** Only all is 100%, and only none is 0%.
 * @type {(part: number, whole: number) => string} */
function percent(part, whole) {
  const share = whole ? (100 * part) / whole : 0;
  if (share > 0 && share < 1) return "<1%";
  return share > 99 && share < 100 ? ">99%" : `${Math.round(share)}%`;
}

/** A real cost never shows as nothing, and one that leaves a call out is a lower bound.
 * @type {(value: number, complete?: boolean) => string} */
function dollars(value, complete = true) {
  const places = value > 0 && value < 0.001 ? Math.min(12, 1 - Math.floor(Math.log10(value))) : 4;
  return `${complete ? "" : "≥"}$${value >= 10 ? CENTS.format(value) : value.toFixed(places)}`;
}

/** @type {(ms: number) => string} */
function duration(ms) {
  const seconds = Math.round(ms / 1000);
  if (ms < 999.5) return `${ms < 10 ? Number(ms.toFixed(1)) : Math.round(ms)} ms`;
  if (ms < 59950) return `${(ms / 1000).toFixed(1)} s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)} min ${seconds % 60} s`;
  return `${number(Math.floor(seconds / 3600))} h ${Math.floor(seconds / 60) % 60} min`;
}

/** @type {(size: number) => string} */
function bytes(size) {
  if (size < 1000) return `${size} B`;
  return size < 999950 ? `${(size / 1e3).toFixed(1)} kB` : `${(size / 1e6).toFixed(1)} MB`;
}

/** @type {(rfc3339: string) => string} */
const moment = (rfc3339) => rfc3339.slice(0, 19).replace("T", " ");

/** @type {(run: Run) => boolean} */
const isAnomalous = (run) => run.anomalies.length > 0;

/** @type {(runs: Run[], value: (run: Run) => number) => number} */
const sum = (runs, value) => runs.reduce((total, run) => total + value(run), 0);

/** By nearest rank, so it is always some run's value.
 * @type {(runs: Run[], value: (run: Run) => number, share: number) => number} */
const quantile = (runs, value, share) => Float64Array.from(runs, value).sort()[Math.ceil(share * runs.length) - 1] ?? 0;

/**
 * A 64-bit trace id, without the zeros that pad it.
 * @type {(id: string) => string}
 */
const significantId = (id) => id.replace(/^0{16}/, "");
