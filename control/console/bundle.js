// node bundle.js PACK: bundles the console into the one file that files.cpp embeds. For each file
// that is served it has three lines, the path, the media type and the size, and then the bytes.
import { readFileSync, writeFileSync } from "node:fs";
import { basename, dirname, extname, join } from "node:path";
import { fileURLToPath } from "node:url";

import { buildSync } from "esbuild";

const here = dirname(fileURLToPath(import.meta.url));
const read = (...path) => readFileSync(join(here, ...path), "utf8");

const mediaTypes = {
  ".html": "text/html; charset=utf-8",
  ".js": "text/javascript; charset=utf-8",
  ".css": "text/css; charset=utf-8",
  ".svg": "image/svg+xml",
  ".txt": "text/plain; charset=utf-8",
};

const { outputFiles } = buildSync({
  absWorkingDir: here,
  entryPoints: { console: "src/main.tsx", icon: "src/icon.svg" },
  entryNames: "[name]-[hash]",
  outdir: "assets",
  loader: { ".svg": "copy" },
  target: ["chrome111", "firefox121", "safari16.4"],
  banner: { js: "/*! Includes Preact and uPlot, under the MIT licence: see /licenses.txt */" },
  bundle: true,
  minify: true,
  write: false,
});

const files = new Map();
let page = read("src", "index.html");
for (const { path, contents } of outputFiles) {
  const served = `assets/${basename(path)}`;
  files.set(served, contents);
  page = page.replace(`"assets/${basename(path).replace(/-\w+\./, ".")}"`, `"${served}"`);
}
files.set("index.html", Buffer.from(page));

const notices = ["preact", "uplot"].map((name) => {
  const { version } = JSON.parse(read("node_modules", name, "package.json"));
  return `${name} ${version}\n\n${read("node_modules", name, "LICENSE")}`;
});
files.set("licenses.txt", Buffer.from(notices.join("\n\n")));

const pack = [...files].flatMap(([path, bytes]) => [
  Buffer.from(`/${path}\n${mediaTypes[extname(path)]}\n${bytes.length}\n`),
  bytes,
]);
writeFileSync(process.argv[2], Buffer.concat(pack));
