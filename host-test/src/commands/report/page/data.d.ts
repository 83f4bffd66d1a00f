// The JSON that data.rs and html.rs write. Nulls are left out.

interface Overview {
  sources: string[];
  rules: string[];
  prices: string[];
  plugin: string[];
  runs: ListedRun[];
}

interface ListedRun {
  trace: string;
  started: string;
  ms: number;
  labels: Partial<Record<"agent" | "tenant" | "user" | "conversation" | "prompt", string>>;
  outcome: string;
  anomalies: string[];
  turns: number;
  path: string;
  /** Each name once. A long path is cut short. */
  tools: string[];
  models: string[];
  tokens: Tokens;
  cost: number;
  costComplete: boolean;
  payloads: string;
}

/** A run with its place in the overview, and its text in lower case for searching. */
interface Run extends ListedRun {
  index: number;
  words: string;
}

interface Tokens {
  in: number;
  cached: number;
  cache_write: number;
  out: number;
  reasoning: number;
}

interface Detail {
  why: { outcome: Reason; anomalies: Record<string, Reason>; retention: Reason; cost?: Reason };
  calls: Call[];
  tools: Tool[];
  spans: Span[];
  folders: { address: string; href?: string; deleted: boolean }[];
}

interface Reason {
  rule: string;
  detail: string;
  span_id?: string;
}

interface Call {
  span_ids: string[];
  kind: string;
  model?: string;
  provider?: string;
  failed: boolean;
  tokens?: Tokens;
  cost_usd?: number;
  priced_by?: string;
}

interface Tool {
  span_ids: string[];
  name: string;
  ok: boolean;
}

interface Span {
  id: string;
  name: string;
  kind?: string;
  error?: string;
  depth: number;
  start: number;
  ms: number;
  call?: number;
  tool?: number;
  payloads?: Payload[];
}

interface Payload {
  key: string;
  size?: number;
  folder: number;
  file: string;
}
