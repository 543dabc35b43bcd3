// Where each job stands in the graph.

interface Linked {
  id: string;
  parents: string[];
}
export interface Place {
  row: number;
  column: number;
  /** Less those that another parent descends from, whose lines would only cross the jobs between. */
  parents: string[];
}

/** A job stands below all its parents and, if there is room, straight below the lowest. The oldest come first. */
export function arrange(jobs: Linked[]): Map<string, Place> {
  const places = new Map<string, Place>();
  const taken = new Set<string>();
  const rowOf = (id: string) => places.get(id)?.row ?? -1;
  const descends = (id: string, ancestor: string, seen = new Set<string>()): boolean => {
    if (rowOf(id) <= rowOf(ancestor) || seen.has(id)) return false;
    seen.add(id);
    return !!places
      .get(id)
      ?.parents.some((parent) => parent === ancestor || descends(parent, ancestor, seen));
  };
  let width = 0;
  for (const job of jobs) {
    const known = job.parents.filter((id) => places.has(id)).sort((a, b) => rowOf(b) - rowOf(a));
    const lowest = places.get(known[0] ?? "");
    const row = (lowest?.row ?? -1) + 1;
    let column = lowest?.column ?? width;
    while (taken.has(`${row} ${column}`)) column += 1;
    taken.add(`${row} ${column}`);
    width = Math.max(width, column + 1);
    places.set(job.id, {
      row,
      column,
      parents: known.filter((id) => !known.some((other) => descends(other, id))),
    });
  }
  return places;
}
