// Finds the browser. Loading this fails when there is none.

import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";

const NAMES = ["chromium", "chromium-browser", "google-chrome", "google-chrome-stable"];
const onPath = NAMES.flatMap((name) => (process.env.PATH ?? "").split(delimiter).map((folder) => join(folder, name)));
const found = process.env.CHROMIUM || onPath.find((path) => existsSync(path));
if (!found) throw new Error("There is no Chromium on PATH. Install it, or set CHROMIUM to the path of one.");

/** @type {string} */
export const executablePath = found;
