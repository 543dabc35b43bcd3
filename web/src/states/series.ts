// The frames along a component, and which of them is shown.
import { useEffect, useState } from "react";
import type { Table } from "../api/client";
import { useKeys, useSearch } from "../ui/state";

export interface FilmFrame {
  latent: number;
  /** From the job's folder. */
  file: string;
}

export function framesOf({ columns }: Table, component: number): FilmFrame[] {
  return (columns.frazilComponent ?? [])
    .map((its, row) => ({
      its,
      latent: Number(columns.frazilLatent?.[row]),
      file: String(columns.frazilFrameFile?.[row]),
    }))
    .filter(({ its }) => its === component)
    .sort((a, b) => a.latent - b.latent);
}

export function nearestFrame(frames: FilmFrame[], value: number): number {
  const distances = frames.map(({ latent }) => Math.abs(latent - value));
  return distances.indexOf(Math.min(...distances));
}

/** Milliseconds from one end of a film to the other. */
const SWEEP = 1100;

/** It plays to and fro. The address names the frame while it stands still. */
export function usePlayer(length: number) {
  const last = Math.max(0, length - 1);
  const [named, setNamed] = useSearch("frame");
  const [tick, setTick] = useState<number>();
  const isPlaying = tick !== undefined;
  const within = (value: number) => Math.min(last, Math.max(0, Math.round(value) || 0));
  const frame = within(
    isPlaying ? last - Math.abs(last - (tick % (2 * last))) : named ? Number(named) - 1 : last / 2,
  );
  useEffect(() => {
    if (!isPlaying) return undefined;
    const timer = setInterval(
      () => setTick((now) => (now === undefined ? now : now + 1)),
      SWEEP / Math.max(4, last),
    );
    return () => clearInterval(timer);
  }, [isPlaying, last]);
  const goTo = (next: number) => {
    setTick(undefined);
    setNamed(String(within(next) + 1));
  };
  const toggle = () => (isPlaying ? goTo(frame) : setTick(frame));
  useKeys({ k: toggle, ArrowLeft: () => goTo(frame - 1), ArrowRight: () => goTo(frame + 1) });
  return { frame, isPlaying, goTo, toggle };
}
