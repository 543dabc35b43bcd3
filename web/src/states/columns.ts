// Whole columns of a job's particles. They come as binary, which a million rows need.
import { useQuery } from "@tanstack/react-query";
import { send, url } from "../api/client";
import { useJob } from "../job/context";

export const CLASS = "rlnClassNumber";

/** From a NumPy file of version 2 with one field. */
function numbersOf(bytes: ArrayBuffer, label: string): Float64Array {
  const start = 12 + new DataView(bytes).getUint32(8, true);
  const head = new TextDecoder().decode(new Uint8Array(bytes, 12, start - 12));
  if (head.includes("'<f8'")) return new Float64Array(bytes, start);
  if (!head.includes("'<i8'")) throw new Error(`The column ${label} does not hold numbers.`);
  // The low halves of the integers.
  return new Float64Array(new Int32Array(bytes, start).filter((_, i) => i % 2 === 0));
}

/** With no label it asks nothing. */
export function useColumn(label: string | undefined) {
  const { at, key } = useJob();
  const address = url("getTable", { ...at, output: "particles", query: { format: "npy", columns: label } });
  return useQuery({
    queryKey: ["column", key, label],
    queryFn: async () => numbersOf(await (await send(address)).arrayBuffer(), label ?? ""),
    enabled: !!label,
    staleTime: Infinity,
  });
}

/** Those that have particles, by number. */
export function classesOf(column: Float64Array) {
  const counts = new Map<number, number>();
  for (const number of column) counts.set(number, (counts.get(number) ?? 0) + 1);
  return [...counts]
    .map(([number, particles]) => ({ number, particles }))
    .sort((a, b) => a.number - b.number);
}
