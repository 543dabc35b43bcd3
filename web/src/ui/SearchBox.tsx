import type { ComponentProps } from "react";
import { useSearch } from "./state";

/** Edits `q` in the address. */
export function SearchBox({ label, ...rest }: { label: string } & ComponentProps<"input">) {
  const [search, setSearch] = useSearch("q");
  return (
    <input
      type="search"
      aria-label={label}
      placeholder="Search"
      value={search}
      onChange={(event) => setSearch(event.target.value)}
      {...rest}
    />
  );
}
