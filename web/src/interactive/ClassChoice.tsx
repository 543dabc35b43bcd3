// What the pages that choose classes share.
import { useJob } from "../job/context";
import { count, counted } from "../ui/text";
import { SaveJob } from "./SaveJob";

interface Props {
  classes: { number: number; particles: number }[];
  /** Of those that are chosen. */
  numbers: number[];
}

export const totalOf = (classes: Props["classes"]) => classes.reduce((sum, one) => sum + one.particles, 0);

export const toggled = (numbers: number[], number: number) =>
  numbers.includes(number)
    ? numbers.filter((one) => one !== number)
    : [...numbers, number].sort((a, b) => a - b);

export function SaveClasses({
  classes,
  numbers,
  nouns = ["class", "classes"],
}: Props & { nouns?: [string, string] }) {
  const { job } = useJob();
  const kept = totalOf(classes.filter((one) => numbers.includes(one.number)));
  const make = () => ({
    type: "select",
    inputs: { particles: `${job.id}.particles` },
    parameters: { classes: numbers },
  });
  return (
    <SaveJob job={kept > 0 ? make : null} share={kept / totalOf(classes)}>
      {counted(numbers.length, ...nouns)}, with {count(kept)} of {counted(totalOf(classes), "particle")}
    </SaveJob>
  );
}

export function ChooseAll({ classes, numbers, onChange }: Props & { onChange: (numbers: number[]) => void }) {
  const all = classes.map((one) => one.number);
  return (
    <div className="row">
      <button onClick={() => onChange(all)}>All</button>
      <button onClick={() => onChange([])}>None</button>
      <button onClick={() => onChange(all.filter((one) => !numbers.includes(one)))}>Invert</button>
    </div>
  );
}
