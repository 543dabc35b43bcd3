import { expect, test } from "vitest";
import { csvOf } from "../src/charts/export";
import { ticksOf } from "../src/charts/scales";
import { conditionOf, keptBy } from "../src/interactive/curation";
import { arrange } from "../src/projects/arrangement";
import { cornersOf, cornersText, enclosed } from "../src/states/selection";
import { duration, size } from "../src/ui/text";

test("formulas stay text in a plot's CSV, and negative numbers stay numbers", () => {
  const series = ["=1+1", " @cmd", 'a "b", c'].map((label) => ({ label, x: [0.25], y: [-1] }));
  const axes = { x: { label: "+x", scale: "resolution" }, y: { label: "y", scale: "linear" } };
  expect(csvOf({ kind: "series", series, ...axes } as never).split("\r\n")).toEqual([
    "\uFEFFSeries,'+x,y",
    "'=1+1,4,-1",
    "' @cmd,4,-1",
    '"a ""b"", c",4,-1',
    "",
  ]);
});

test("ticks are round, and resolutions stand at their frequencies", () => {
  const labels = (scale: string, extent: [number, number]) =>
    ticksOf({ scale } as never, extent, 5).map((tick) => tick.label);
  expect(labels("linear", [-0.1, 0.35])).toEqual(["-0.1", "0", "0.1", "0.2", "0.3"]);
  expect(labels("count", [0, 2])).toEqual(["0", "1", "2"]);
  expect(labels("degrees", [-180, 180])).toEqual(["-180", "-90", "0", "90", "180"]);
  expect(ticksOf({ label: "", scale: "resolution" }, [0, 0.33], 6)).toContainEqual({
    value: 0.2,
    label: "5",
  });
});

test("curation keeps what its condition says, and ids keep all their digits", () => {
  const ids = ["1", "2", "3", "18446744073709551615"];
  const curation = { limits: { fit: { most: 5 }, ice: {} }, rejected: [ids[3]] };
  const measures = [
    { label: "fit", values: [5, 5.1, null, 4] },
    { label: "ice", values: [null, 1, 1, 1] },
  ];
  expect(keptBy(curation, { ids, measures } as never)).toEqual([true, false, false, false]);
  expect(conditionOf(curation)).toBe("fit <= 5 and frazilUid not in (18446744073709551615)");
});

test("a region may be concave, leaves out NaN, and must be a polygon", () => {
  const corners = cornersOf(" 0,0 3,0 3,1 1,1  1,3 0,3 ");
  const [x, y] = [Float64Array.of(0.5, 2, 2, NaN, 0.5, -1), Float64Array.of(2, 0.5, 2, 0.5, NaN, 0.5)];
  expect([...enclosed(corners, x, y)]).toEqual([1, 1, 0, 0, 0, 0]);
  for (const text of ["", "0,0 1,1", "0,0 1,1 2,", "0,0 1,1 2,x", "0,0 1,1 2,0,1"])
    expect(cornersOf(text)).toBeUndefined();
  const long = Array.from({ length: 5000 }, (_, i) => ({ x: i / 3, y: -i }));
  expect(cornersText(long)).toMatch(/^0,0 8.333,-25( \S+){198}$/);
});

test("the graph sets branches side by side, and leaves out lines that others imply", () => {
  const parents = { J1: [], J2: ["J1"], J3: ["J1", "J2"], J4: ["J1", "J9"] };
  const places = arrange(Object.entries(parents).map(([id, its]) => ({ id, parents: its })));
  expect(places.get("J3")).toEqual({ row: 2, column: 0, parents: ["J2"] });
  expect(places.get("J4")).toEqual({ row: 1, column: 1, parents: ["J1"] });
});

test("sizes and times read well", () => {
  expect([0, 999, 1500, 123_456_789].map(size)).toEqual(["0 B", "999 B", "1.5 kB", "123 MB"]);
  expect([0.42, 59.7, 3725].map(duration)).toEqual(["0.42 s", "1 min 0 s", "1 h 2 min"]);
});
