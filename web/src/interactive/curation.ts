// Which micrographs a person's limits keep, and the same as a condition for `curate`.
import type { Micrographs } from "../api/client";

export interface Limit {
  least?: number;
  most?: number;
}
export interface Curation {
  limits: Record<string, Limit | undefined>;
  /** Ids, of those rejected by hand. */
  rejected: string[];
}

export function keptBy({ limits, rejected }: Curation, { ids, measures }: Micrographs): boolean[] {
  const byHand = new Set(rejected);
  const kept = ids.map((id) => !byHand.has(id));
  for (const { label, values } of measures) {
    const { least, most } = limits[label] ?? {};
    if (least === undefined && most === undefined) continue;
    values.forEach((value, row) => {
      kept[row] &&= value !== null && value >= (least ?? -Infinity) && value <= (most ?? Infinity);
    });
  }
  return kept;
}

/** Empty if it rejects nothing. */
export function conditionOf({ limits, rejected }: Curation): string {
  const terms = Object.entries(limits).flatMap(([label, { least, most } = {}]) => [
    ...(least === undefined ? [] : [`${label} >= ${least}`]),
    ...(most === undefined ? [] : [`${label} <= ${most}`]),
  ]);
  if (rejected.length > 0) terms.push(`frazilUid not in (${rejected.join(", ")})`);
  return terms.join(" and ");
}
