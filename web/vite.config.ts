import { defineConfig } from "vitest/config";
import { pack } from "./build/pack.ts";

const packFile = process.env.FRAZIL_PACK;
const outDir = packFile ? `${packFile}.files` : "dist";
// `npm run dev` needs a `frazil serve` to ask.
const server = { target: process.env.FRAZIL_URL ?? "http://127.0.0.1:39000", changeOrigin: false };

export default defineConfig({
  plugins: packFile ? [pack(outDir, packFile)] : [],
  build: {
    outDir,
    emptyOutDir: true,
    assetsInlineLimit: 0,
    chunkSizeWarningLimit: 4000, // Mol*, which is loaded only to show a map
    reportCompressedSize: false,
    license: { fileName: "licences.txt" },
    rolldownOptions: { checks: { moduleLevelDirective: false } },
  },
  server: { proxy: { "/api": server, "/app/state": server } },
  test: {
    include: ["tests/**/*.test.ts"],
    testTimeout: 900_000,
    hookTimeout: 900_000,
    fileParallelism: false,
  },
});
