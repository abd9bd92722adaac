// Reads an AsyncAPI document from standard input with the AsyncAPI Initiative's own parser. Prints
// its errors, and the addresses of the channels that it found.
import { text } from "node:stream/consumers";

import { Parser } from "@asyncapi/parser";

const ERROR = 0;

const { document, diagnostics } = await new Parser().parse(await text(process.stdin));
const errors = diagnostics
  .filter((found) => found.severity === ERROR)
  .map((found) => `${found.path.join(".")}: ${found.message}`);
const addresses = document?.channels().map((channel) => channel.address()) ?? [];
console.log(JSON.stringify({ errors, addresses }));
