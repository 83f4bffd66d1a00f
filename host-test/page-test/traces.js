// Made-up traces, as OTLP JSON Lines.

/**
 * @typedef {object} Sketch
 * @property {number} id
 * @property {number} [parent]
 * @property {string} name
 * @property {Record<string, string | number>} [attributes]
 * @property {string} [error]
 */

/** 2026-03-01, in seconds. */
const EPOCH = 1_772_323_200;

/** @type {(trace: number) => string} */
export const traceId = (trace) => (trace + 1).toString(16).padStart(12, "0").padEnd(32, "a");

/** Each span starts a second after the one before, and the first lasts to the end.
 * @type {(trace: number, sketches: Sketch[]) => string} */
export function request(trace, sketches) {
  const spans = sketches.map(({ id, parent, name, attributes = {}, error }, index) => ({
    traceId: traceId(trace),
    spanId: id.toString(16).padStart(16, "0"),
    parentSpanId: parent?.toString(16).padStart(16, "0"),
    name,
    startTimeUnixNano: `${EPOCH + trace + index}000000000`,
    endTimeUnixNano: `${EPOCH + trace + (index ? index + 1 : sketches.length)}000000000`,
    attributes: Object.entries(attributes).map(([key, value]) => ({
      key,
      value: typeof value === "number" ? { intValue: value } : { stringValue: value },
    })),
    status: error === undefined ? undefined : { code: 2, message: error },
  }));
  return `${JSON.stringify({ resourceSpans: [{ scopeSpans: [{ spans }] }] })}\n`;
}

/** Run N has 1 + N % 4 turns, each of 1,000 + N input tokens, and one tool call. Every tenth fails.
 * @type {(trace: number) => string} */
export function numberedRun(trace) {
  const usage = { model: "gpt-4o", "tokens.in": 1000 + trace, "tokens.out": 0 };
  const calls = Array.from({ length: 1 + (trace % 4) }, (_, turn) => ({ id: 3 + turn, name: "llm.call" }));
  return request(trace, [
    { id: 1, name: "run", attributes: { tenant: `tenant-${trace % 50}.` }, error: trace % 10 ? undefined : "broke" },
    { id: 2, parent: 1, name: "tool.call", attributes: { "tool.name": `tool${trace % 20}` } },
    ...calls.map((call) => ({ ...call, parent: 1, attributes: usage })),
  ]);
}
