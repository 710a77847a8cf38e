// Runs the WebAssembly build as the native one runs: node run.mjs cross-check.wasm COMMAND
import { readFileSync } from "node:fs";

const [path, command = ""] = process.argv.slice(2);
// The module gets no imports, so it can have no clock, socket, thread or randomness.
const { exports } = (await WebAssembly.instantiate(readFileSync(path), {})).instance;

const name = Buffer.from(command);
const input = command === "play" ? readFileSync(0) : [];
for (const byte of [...name, ...input]) exports.push_byte(byte);
const isOk = exports.run_command(name.length);

const output = [];
for (let byte; (byte = exports.pop_byte()) >= 0; ) output.push(byte);
(isOk ? process.stdout : process.stderr).write(Buffer.from(output));
process.exitCode = isOk ? 0 : 1;
