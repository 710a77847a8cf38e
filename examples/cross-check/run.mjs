// Runs the WebAssembly build as the native one runs: node run.mjs cross-check.wasm COMMAND
import { readFileSync } from "node:fs";

/**
 * @typedef {object} Exports
 * @property {(byte: number) => void} push_byte
 * @property {(nameLength: number) => number} run_command
 * @property {() => number} pop_byte Negative at the end.
 */

const [path, command = ""] = process.argv.slice(2);
// The module gets no imports, so it can have no clock, socket, thread or randomness.
const { instance } = await WebAssembly.instantiate(readFileSync(path), {});
const exports = /** @type {Exports} */ (instance.exports);

const name = Buffer.from(command);
const input = command === "play" ? readFileSync(0) : [];
for (const byte of [...name, ...input]) exports.push_byte(byte);
const isOk = exports.run_command(name.length);

/** @type {number[]} */
const output = [];
for (let byte = exports.pop_byte(); byte >= 0; byte = exports.pop_byte()) output.push(byte);
(isOk ? process.stdout : process.stderr).write(Buffer.from(output));
process.exitCode = isOk ? 0 : 1;
