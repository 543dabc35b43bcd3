// A plot as a file.
import type { Plot } from "../api/client";
import { shownValue } from "./scales";

/** A spreadsheet would run text that starts like a formula. */
function cell(value: string | number | null | undefined): string {
  if (typeof value !== "string") return value != null && Number.isFinite(value) ? String(value) : "";
  const text = /^\s*[=+\-@]|^[\t\r]/.test(value) ? `'${value}` : value;
  return /[",;\t\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

function rowsOf(plot: Plot): (string | number | null | undefined)[][] {
  const part = ({ minimum, maximum }: Plot["x"], share: number) =>
    (minimum ?? 0) + ((maximum ?? 1) - (minimum ?? 0)) * share;
  if (plot.kind === "histogram") {
    const edge = (i: number) => shownValue(plot.x, part(plot.x, i / plot.counts.length));
    const head = [`${plot.x.label} from`, `${plot.x.label} to`, plot.count_label];
    return [head, ...plot.counts.map((count, i) => [edge(i), edge(i + 1), count])];
  }
  if (plot.kind === "heat_map") {
    const row = (value: number | null, i: number) => [
      part(plot.x, ((i % plot.columns) + 0.5) / plot.columns),
      part(plot.y, (Math.floor(i / plot.columns) + 0.5) / plot.rows),
      value,
    ];
    return [[plot.x.label, plot.y.label, plot.value_label], ...plot.values.map(row)];
  }
  const rows = plot.series.flatMap(({ label, x, y }) =>
    x.map((across, i) => [label, shownValue(plot.x, across ?? NaN), shownValue(plot.y, y[i] ?? NaN)]),
  );
  return [["Series", plot.x.label, plot.y.label], ...rows];
}

/** The mark in front tells Excel that Å is UTF-8. */
export const csvOf = (plot: Plot) =>
  "\uFEFF" +
  rowsOf(plot)
    .map((row) => row.map(cell).join(",") + "\r\n")
    .join("");

/** For paper, whatever the theme. */
const PALETTE: Record<string, string | undefined> = {
  ...{ ink: "#18212b", soft: "#586574", rule: "#e1e6eb", card: "#ffffff" },
  ...{ c0: "#1668b8", c1: "#d9600f", c2: "#14936b", c3: "#b5499a" },
  ...{ c4: "#77828e", c5: "#b89400", c6: "#2fa5cf", c7: "#7657d0" },
};

/** A chart as it is drawn, with its title above and its legend below. */
export function svgOf(
  chart: SVGSVGElement,
  title: string,
  legend: { label: string; colour: string }[],
): string {
  const add = (
    parent: Element | null,
    tag: string,
    attributes: Record<string, string | number>,
    text = "",
  ) => {
    const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
    for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
    element.textContent = text;
    return parent?.appendChild(element) ?? element;
  };
  const [width, bottom] = [chart.width.baseVal.value + 16, chart.height.baseVal.value + 36];
  const height = bottom + 18 * legend.length + 10;
  const page = add(null, "svg", {
    width,
    height,
    viewBox: `0 0 ${width} ${height}`,
    "font-family": "sans-serif",
  });
  add(page, "rect", { width, height, fill: "white" });
  add(page, "text", { x: width / 2, y: 22, "text-anchor": "middle", "font-size": 15 }, title);
  add(page, "g", { transform: "translate(8 32)" }).append(chart.cloneNode(true));
  legend.forEach(({ label, colour }, i) => {
    add(page, "rect", { x: 60, y: bottom + 18 * i + 6, width: 18, height: 4, style: `fill: ${colour}` });
    add(page, "text", { x: 86, y: bottom + 18 * i + 12, "font-size": 12 }, label);
  });
  page.querySelector(".pointer")?.remove();
  for (const element of page.querySelectorAll("[style]")) {
    const style = element.getAttribute("style") ?? "";
    element.setAttribute(
      "style",
      style.replace(/var\(--(\w+)\)/g, (_, name: string) => PALETTE[name] ?? "black"),
    );
  }
  return new XMLSerializer().serializeToString(page);
}

export async function pngOf(svg: string): Promise<Blob> {
  const image = new Image();
  image.src = `data:image/svg+xml,${encodeURIComponent(svg)}`;
  await image.decode();
  const canvas = new OffscreenCanvas(3 * image.width, 3 * image.height);
  canvas.getContext("2d")?.drawImage(image, 0, 0, canvas.width, canvas.height);
  return canvas.convertToBlob();
}

export function save(name: string, content: BlobPart) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([content]));
  link.download = name;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}
