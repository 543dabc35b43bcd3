// A job while it is being built.
import type { Input, JobType, NewJob, Parameter, Recipe, Source } from "../api/client";

export interface Draft {
  inputs: Record<string, string[] | undefined>;
  parameters: Record<string, string | undefined>;
}

/** The outputs that would serve, the latest first. */
export function candidates(input: Input, sources: Source[]): Source[] {
  if (input.whole_job)
    return [...new Map(sources.map((one) => [one.job, { ...one, source: one.job }])).values()];
  if (input.kind === "other") return sources.filter(({ source }) => source.endsWith(`.${input.name}`));
  return sources.filter(
    ({ kind }) => kind === input.kind || (input.kind === "picks" && kind === "particles"),
  );
}

function likeliest(input: Input, sources: Source[]): string {
  const fitting = candidates(input, sources).filter(
    // A simulation's map is the truth, which must not become a reference unasked.
    (one) => !one.source.endsWith(".rejected") && !(one.type === "simulate" && one.kind === "map"),
  );
  const namesake = fitting.find((one) => one.source.endsWith(`.${input.name.replaceAll("-", "_")}`));
  return (namesake ?? fitting[0])?.source ?? "";
}

/** From the flags in the address. A required input that is not among them gets the latest output that fits. */
export function draftFrom(
  type: JobType,
  common: Parameter[],
  search: URLSearchParams,
  sources: Source[],
): Draft {
  const draft: Draft = { inputs: {}, parameters: {} };
  for (const input of type.inputs) {
    const given = search.getAll(`--${input.name}`);
    if (given.length > 0) draft.inputs[input.name] = given;
    else if (!input.optional) draft.inputs[input.name] = [likeliest(input, sources)];
  }
  // Of inputs that stand in for each other, the first is the usual one.
  const first = type.inputs[0];
  if (first && !first.takes_files && Object.keys(draft.inputs).length === 0 && likeliest(first, sources))
    draft.inputs[first.name] = [likeliest(first, sources)];
  for (const { name } of [...type.parameters, ...common])
    draft.parameters[name] = search.get(`--${name}`) ?? undefined;
  return draft;
}

export function jobFrom(type: JobType, draft: Draft): Recipe {
  const inputs = Object.entries(draft.inputs).map(
    ([name, texts = []]) => [name, texts.filter(Boolean)] as const,
  );
  const parameters = Object.entries(draft.parameters).map(
    ([name, text = ""]) => [name, text.trim()] as const,
  );
  return {
    type: type.name,
    inputs: Object.fromEntries(inputs.filter(([, texts]) => texts.length > 0)),
    parameters: Object.fromEntries(parameters.filter(([, text]) => text)),
  };
}

/** The names of what must still be given. */
export function lacking(type: JobType, { inputs = {}, parameters = {} }: NewJob): string[] {
  const names = [
    ...type.inputs.filter((one) => !one.optional && !(one.name in inputs)),
    ...type.parameters.filter((one) => one.required && !(one.name in parameters)),
  ].map((one) => one.name);
  const needsAnInput = type.inputs.length > 0 && type.name !== "simulate" && Object.keys(inputs).length === 0;
  return names.length === 0 && needsAnInput ? ["an input"] : names;
}
