// The FSC curves of several jobs in one plot.
import { useQueries } from "@tanstack/react-query";
import { ChartLine } from "lucide-react";
import { call, type Scalar, type Series, type SeriesPlot, type Source } from "../api/client";
import { useApi } from "../api/hooks";
import { Chart } from "../charts/Chart";
import { Checkbox, Choice } from "../ui/controls";
import { Await, Empty, Problem } from "../ui/feedback";
import { PageHead, Panel } from "../ui/layout";
import { useSearch } from "../ui/state";
import { useProject } from "./context";
import { jobTitle } from "./JobBits";

const CURVES = { Corrected: "Corrected", MaskedMaps: "Masked", UnmaskedMaps: "Unmasked" };

const numbers = (cells: Scalar[] = []) => cells.map((cell) => (typeof cell === "number" ? cell : null));

function fscPlot(series: Series[]): SeriesPlot {
  return {
    ...({
      event: "plot",
      kind: "series",
      time: "",
      title: "Fourier shell correlation",
      caption: "",
    } as const),
    x: { label: "Resolution (Å)", scale: "resolution", minimum: 0 },
    y: { label: "FSC", scale: "linear", minimum: -0.1, maximum: 1.02 },
    series,
    horizontal_lines: [{ value: 0.143, label: "0.143" }],
    vertical_lines: [],
  };
}

function Curves({ offered }: { offered: Source[] }) {
  const { project } = useProject();
  const [listed, setListed] = useSearch(
    "jobs",
    offered
      .slice(0, 4)
      .map((one) => one.job)
      .join(),
  );
  const [curve, setCurve] = useSearch("curve", "Corrected");
  const chosen = offered.filter((one) => listed.split(",").includes(one.job)).reverse();
  const tables = useQueries({
    queries: chosen.map(({ job }) => ({
      queryKey: ["fsc", project, job],
      queryFn: () => call("getTable", { project, job, output: "fsc", query: { block: "fsc" } }),
    })),
  });
  const series = chosen.map((one, i): Series => {
    const columns = tables[i]?.data?.columns ?? {};
    const y = numbers(columns[`rlnFourierShellCorrelation${curve}`]);
    return { label: `${one.job} ${jobTitle(one)}`, style: "line", x: numbers(columns.rlnResolution), y };
  });
  const toggle = (job: string) =>
    setListed(
      offered
        .filter((one) => chosen.includes(one) !== (one.job === job))
        .map((one) => one.job)
        .join(),
    );
  return (
    <div className="with-side">
      <div className="stack">
        <Problem error={tables.find((table) => table.error)?.error} />
        <Chart plot={fscPlot(series)} height={520} />
      </div>
      <Panel title="Curves">
        <Choice label="Curve" options={CURVES} value={curve} onChange={setCurve} />
        {offered.map((one) => (
          <div key={one.job}>
            <Checkbox
              label={`${one.job} ${jobTitle(one)}`}
              checked={chosen.includes(one)}
              onChange={() => toggle(one.job)}
            />
            <small>{one.outcome}</small>
          </div>
        ))}
      </Panel>
    </div>
  );
}

export function Compare() {
  const sources = useApi("listSources", { project: useProject().id });
  return (
    <>
      <PageHead title="Compare FSC curves" />
      <Await query={sources}>
        {(all) => {
          const offered = all.filter((one) => one.ready && one.source.endsWith(".fsc"));
          return offered.length > 0 ? (
            <Curves offered={offered} />
          ) : (
            <Empty icon={ChartLine} title="No job has an FSC curve yet">
              <p>Refinements, reconstructions and sharpening each give one.</p>
            </Empty>
          );
        }}
      </Await>
    </>
  );
}
