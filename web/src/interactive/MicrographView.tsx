// One micrograph at a time, with marks on it. Marks are in its own pixels, with y upwards.
import type { UseQueryResult } from "@tanstack/react-query";
import { ChevronLeft, ChevronRight, ZoomIn, ZoomOut } from "lucide-react";
import { useRef, useState, type PointerEvent, type ReactNode } from "react";
import { url, type Micrograph } from "../api/client";
import { useApi } from "../api/hooks";
import type { Point } from "../charts/Frame";
import { useJob } from "../job/context";
import { IconButton, Slider } from "../ui/controls";
import { Await } from "../ui/feedback";
import { useDebounced, useKeys, useSearch, useStored } from "../ui/state";
import { baseName, count } from "../ui/text";

/** The micrograph that the address names. The arrow keys step through them, in `order` if there is one. */
export function useRow(total: number, order?: number[], usual = order?.[0] ?? 0) {
  const [text, setText] = useSearch("micrograph");
  const row = text ? Math.min(total - 1, Math.max(0, Math.floor(Number(text) - 1) || 0)) : usual;
  const setRow = (next: number) => next >= 0 && next < total && setText(String(next + 1));
  const step = (by: number) => setRow(order ? (order[order.indexOf(row) + by] ?? row) : row + by);
  useKeys({ ArrowLeft: () => step(-1), ArrowRight: () => step(1) });
  return { row, setRow };
}

interface Props {
  children: (micrograph: Micrograph) => ReactNode;
  onPoint?: (point: Point, micrograph: Micrograph, isRightButton: boolean) => void;
}

function Canvas({
  micrograph,
  picture,
  zoom,
  contrast,
  children,
  onPoint,
}: { micrograph: Micrograph; picture: (size: number) => string; zoom: number; contrast: number } & Props) {
  const { width, height } = micrograph;
  const [centre, setCentre] = useState({ x: 0.5, y: 0.5 });
  const drag = useRef<{ from: Point; centre: Point; hasMoved: boolean }>(null);
  const within = (share: number) => Math.min(1 - 0.5 / zoom, Math.max(0.5 / zoom, share));
  const corner = (share: number, side: number) => (within(share) - 0.5 / zoom) * side;
  // The server bins by a whole factor, and drops what is left over.
  const size = zoom > 1 ? 2400 : 1200;
  const bin = Math.ceil(Math.max(width, height) / size);
  const covered = { width: width - (width % bin), height: height - (height % bin) };

  const move = (event: PointerEvent<SVGSVGElement>) => {
    const scale = event.currentTarget.getScreenCTM()?.a ?? 1;
    if (!drag.current) return;
    const [x, y] = [event.clientX - drag.current.from.x, event.clientY - drag.current.from.y];
    drag.current.hasMoved ||= zoom > 1 && Math.hypot(x, y) > 5;
    const { centre: from, hasMoved } = drag.current;
    if (hasMoved)
      setCentre({ x: within(from.x) - x / scale / width, y: within(from.y) - y / scale / height });
  };
  const release = (event: PointerEvent<SVGSVGElement>) => {
    const at = new DOMPoint(event.clientX, event.clientY).matrixTransform(
      event.currentTarget.getScreenCTM()?.inverse(),
    );
    const isInside = at.x >= 0 && at.y >= 0 && at.x <= width && at.y <= height;
    if (drag.current?.hasMoved === false && isInside)
      onPoint?.(
        { x: Math.min(width - 1, Math.floor(at.x)), y: Math.min(height - 1, Math.floor(height - at.y)) },
        micrograph,
        event.button === 2,
      );
    drag.current = null;
  };
  return (
    <svg
      className={onPoint ? "micrograph picking" : "micrograph"}
      role="img"
      aria-label={baseName(micrograph.name)}
      viewBox={`${corner(centre.x, width)} ${corner(centre.y, height)} ${width / zoom} ${height / zoom}`}
      onPointerDown={(event) => {
        event.currentTarget.setPointerCapture(event.pointerId);
        drag.current = { from: { x: event.clientX, y: event.clientY }, centre, hasMoved: false };
      }}
      onContextMenu={(event) => onPoint && event.preventDefault()}
      onPointerMove={move}
      onPointerUp={release}
    >
      <image
        key={micrograph.name}
        href={picture(size)}
        y={height - covered.height}
        {...covered}
        style={{ filter: `contrast(${contrast})` }}
      />
      <g transform={`matrix(1 0 0 -1 0.5 ${height - 0.5})`}>{children(micrograph)}</g>
    </svg>
  );
}

type ViewProps = { total: number } & ReturnType<typeof useRow> & Props;

interface PanelProps extends ViewProps {
  micrograph: UseQueryResult<Micrograph>;
  /** The address of its picture. */
  picture: (query: { size: number; blur: number }) => string;
  caption?: ReactNode;
}

export function MicrographPanel({
  total,
  row,
  setRow,
  micrograph,
  picture: address,
  caption,
  ...props
}: PanelProps) {
  const [look, setLook] = useStored("look", () => ({ blur: 8, contrast: 1 }));
  const [zoom, setZoom] = useState(1);
  const blur = Math.min(200, Math.max(0, useDebounced(look.blur, 150)));
  const picture = (size: number) => address({ size, blur });
  return (
    <section className="panel stack tight" aria-label="Micrograph">
      <div className="row single">
        <IconButton
          icon={ChevronLeft}
          label="Previous micrograph"
          disabled={row === 0}
          onClick={() => setRow(row - 1)}
        />
        <input
          className="short"
          type="number"
          aria-label="Micrograph"
          min={1}
          max={total}
          value={row + 1}
          onChange={({ target }) => setRow(target.valueAsNumber - 1)}
        />
        <span className="whole">of {count(total)}</span>
        <IconButton
          icon={ChevronRight}
          label="Next micrograph"
          disabled={row + 1 === total}
          onClick={() => setRow(row + 1)}
        />
        <span className="one-line soft grow">{baseName(micrograph.data?.name ?? "")}</span>
        <IconButton icon={ZoomOut} label="Zoom out" disabled={zoom === 1} onClick={() => setZoom(zoom / 2)} />
        <IconButton icon={ZoomIn} label="Zoom in" disabled={zoom === 8} onClick={() => setZoom(zoom * 2)} />
      </div>
      <Await query={micrograph}>
        {(found) => (
          <Canvas
            micrograph={found}
            contrast={look.contrast}
            {...{ picture, zoom }}
            {...props}
            {...(micrograph.isPlaceholderData && { children: () => null, onPoint: undefined })}
          />
        )}
      </Await>
      {caption}
      <div className="pair">
        <Slider
          label="Blur"
          unit="Å"
          range={[0, 40]}
          step={1}
          value={look.blur}
          onChange={(value) => setLook({ ...look, blur: value })}
        />
        <Slider
          label="Contrast"
          range={[0.5, 3]}
          step={0.1}
          value={look.contrast}
          onChange={(contrast) => setLook({ ...look, contrast })}
        />
      </div>
    </section>
  );
}

/** Of the job round this page. */
export function MicrographView(props: ViewProps) {
  const { job, at } = useJob();
  const place = { ...at, row: props.row };
  return (
    <MicrographPanel
      {...props}
      micrograph={useApi("getMicrograph", place, { keep: true })}
      picture={(query) =>
        url("getMicrographPicture", { ...place, query: { ...query, v: job.finished ?? "" } })
      }
    />
  );
}

export function Circles({
  points,
  radius,
  className,
}: {
  points: Point[];
  radius: number;
  className: string;
}) {
  const circle = ({ x, y }: Point) => `M${x - radius} ${y}a${radius} ${radius} 0 1 0 0 -.01z`;
  return <path className={className} d={points.map(circle).join("")} />;
}
