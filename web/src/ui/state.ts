// Hooks for state that outlasts a component: in the address, or in the browser.
import { useEffect, useEffectEvent, useState } from "react";
import { useSearchParams } from "react-router";

/** A value in the address, so that the view can be shared. */
export function useSearch(name: string, usual = ""): [string, (value: string) => void] {
  const [search, setSearch] = useSearchParams();
  const set = (value: string) => {
    const next = new URLSearchParams(location.search);
    next.set(name, value);
    if (value === usual) next.delete(name);
    setSearch(next, { replace: true });
  };
  return [search.get(name) ?? usual, set];
}

const PREFIX = "frazil.1.";

/** A value that this browser keeps, so that leaving a page loses no work. `key` must not change. */
export function useStored<T>(key: string, initial: () => T): [T, (value: T) => void] {
  const [value, setValue] = useState(() => {
    try {
      return (JSON.parse(localStorage.getItem(PREFIX + key) ?? "null") as T | null) ?? initial();
    } catch {
      return initial();
    }
  });
  useEffect(() => {
    // Another tab's work would otherwise be overwritten by this one's next change.
    const take = (event: StorageEvent) =>
      event.key === PREFIX + key && event.newValue && setValue(JSON.parse(event.newValue) as T);
    addEventListener("storage", take);
    return () => removeEventListener("storage", take);
  }, [key]);
  const set = (next: T) => {
    setValue(next);
    try {
      localStorage.setItem(PREFIX + key, JSON.stringify(next));
    } catch {
      // The store is full or forbidden, so the value lasts as long as the page.
    }
  };
  return [value, set];
}

export function useDebounced<T>(value: T, milliseconds: number): T {
  const [settled, setSettled] = useState(value);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(value), milliseconds);
    return () => clearTimeout(timer);
  }, [value, milliseconds]);
  return settled;
}

/** Keys that act while nothing is being typed. */
export function useKeys(actions: Record<string, (() => unknown) | undefined>) {
  const onKey = useEffectEvent((event: KeyboardEvent) => {
    const action = actions[event.key];
    const isTyping = (event.target as Element).closest("input, textarea, select, dialog");
    if (!action || isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action();
  });
  useEffect(() => {
    const listener = (event: KeyboardEvent) => onKey(event);
    document.addEventListener("keydown", listener);
    return () => document.removeEventListener("keydown", listener);
  }, []);
}
