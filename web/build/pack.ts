// Packs the built app into the one file that the program embeds; see src/server/embedded.hpp.
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join, relative } from "node:path";
import { gzipSync } from "node:zlib";
import type { Plugin } from "vite";

export function pack(folder: string, file: string): Plugin {
  return {
    name: "pack",
    apply: "build",
    closeBundle() {
      const paths = readdirSync(folder, { recursive: true, withFileTypes: true })
        .filter((entry) => entry.isFile())
        .map((entry) => join(entry.parentPath, entry.name));
      const parts = paths.sort().flatMap((path) => {
        const bytes = gzipSync(readFileSync(path), { level: 9 });
        return [Buffer.from(`${relative(folder, path)} ${bytes.length}\n`), bytes];
      });
      writeFileSync(file, Buffer.concat(parts));
    },
  };
}
