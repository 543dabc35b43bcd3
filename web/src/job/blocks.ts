// A job's report as data. Only texts and PNG pictures are taken from it, and never markup.
import type { Plot } from "../api/client";

export interface Picture {
  source: string;
  label: string;
}
interface Figure {
  title: string;
  caption: string;
  isWide: boolean;
}
export type Block =
  | { kind: "heading" | "note"; text: string }
  | { kind: "plot"; plot: Plot }
  | ({ kind: "gallery"; columns: number; pictures: Picture[] } & Figure)
  | ({ kind: "table"; head: string[]; rows: string[][] } & Figure)
  | { kind: "job"; title: string; paragraphs: string[] };

const textsOf = (element: Element, selector: string) =>
  [...element.querySelectorAll(selector)].map((one) => one.textContent);

function figureOf(element: Element, plots: Plot[]): Block[] {
  const [[title = ""], [caption = ""]] = [textsOf(element, "h3"), textsOf(element, "figcaption")];
  const figure = { title, caption, isWide: element.matches(".wide") };
  const gallery = element.querySelector(".gallery");
  if (gallery) {
    const pictures = [...gallery.querySelectorAll("img[src^='data:image/png;']")].map((image) => ({
      source: image.getAttribute("src") ?? "",
      label: image.getAttribute("alt") ?? "",
    }));
    const columns = Number(/\d+/.exec(gallery.getAttribute("style") ?? "")?.[0] ?? 3);
    return [{ kind: "gallery", ...figure, columns, pictures }];
  }
  if (element.querySelector("table")) {
    const rows = [...element.querySelectorAll("tr")]
      .map((row) => textsOf(row, "td"))
      .filter((row) => row.length > 0);
    return [{ kind: "table", ...figure, head: textsOf(element, "th"), rows }];
  }
  const index = plots.findLastIndex((plot) => plot.title === title);
  return index < 0 ? [] : plots.splice(index, 1).map((plot) => ({ kind: "plot", plot }));
}

/** Its charts are replaced by the log's plots, which hold their data. */
export function blocksOf(page: string, logged: Plot[]): Block[] {
  const plots = [...logged];
  const elements = new DOMParser().parseFromString(page, "text/html").querySelectorAll("main > *");
  // From the end, since a job that was resumed has logged some plots twice.
  const blocks = [...elements].reverse().flatMap((element): Block[] => {
    if (element.matches("h2, p"))
      return [{ kind: element.matches("p") ? "note" : "heading", text: element.textContent }];
    if (element.matches(".job"))
      return [{ kind: "job", title: textsOf(element, "h3").join(), paragraphs: textsOf(element, "p") }];
    return element.matches("figure") ? figureOf(element, plots) : [];
  });
  return blocks.reverse();
}

/** For a job that has no report yet. */
export const latestPlots = (plots: Plot[]): Block[] =>
  [...new Map(plots.map((plot) => [plot.title, plot])).values()].map((plot) => ({ kind: "plot", plot }));
