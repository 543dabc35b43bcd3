// Light or dark: as the system has it, until the user chooses.
import { useLayoutEffect, useSyncExternalStore } from "react";

const KEY = "frazil.1.theme";
const system = matchMedia("(prefers-color-scheme: dark)");

function subscribe(notify: () => void) {
  system.addEventListener("change", notify);
  addEventListener("storage", notify);
  return () => {
    system.removeEventListener("change", notify);
    removeEventListener("storage", notify);
  };
}

export function useTheme(): [string, () => void] {
  const theme = useSyncExternalStore(
    subscribe,
    () => localStorage.getItem(KEY) ?? (system.matches ? "dark" : "light"),
  );
  useLayoutEffect(() => document.documentElement.setAttribute("data-theme", theme), [theme]);
  const toggle = () => {
    localStorage.setItem(KEY, theme === "dark" ? "light" : "dark");
    dispatchEvent(new Event("storage"));
  };
  return [theme, toggle];
}
