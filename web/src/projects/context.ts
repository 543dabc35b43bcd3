import { createContext, use } from "react";
import type { Project, Recipe } from "../api/client";

export const ProjectContext = createContext<Project | null>(null);

/** The project round this page, and the addresses of its pages. */
export function useProject() {
  const found = use(ProjectContext);
  if (!found) throw new Error("this page needs a project");
  const home = `/projects/${found.id}`;
  return {
    ...found,
    project: found.id,
    canEdit: found.role !== "viewer",
    home,
    jobPage: (job: string) => `${home}/jobs/${job}`,
    builderFor({ type, inputs = {}, parameters = {} }: Partial<Recipe> & { type: string }) {
      const search = new URLSearchParams({ type });
      for (const [name, sources] of Object.entries(inputs))
        for (const one of sources) search.append(`--${name}`, one);
      for (const [name, text] of Object.entries(parameters)) search.set(`--${name}`, text);
      return `${home}/new?${search.toString()}`;
    },
  };
}
