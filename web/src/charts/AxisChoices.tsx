// What a scatter plot sets against what.
interface Named {
  name: string;
}
interface Props {
  axes: Named[];
  across: Named;
  up: Named;
  onAcross: (name: string) => void;
  onUp: (name: string) => void;
}

export function AxisChoices({ axes, across, up, onAcross, onUp }: Props) {
  const choice = (label: string, value: Named, onChange: (name: string) => void) => (
    <select aria-label={label} value={value.name} onChange={(event) => onChange(event.target.value)}>
      {axes.map(({ name }) => (
        <option key={name}>{name}</option>
      ))}
    </select>
  );
  return (
    <div className="row">
      {choice("Vertical axis", up, onUp)} against {choice("Horizontal axis", across, onAcross)}
    </div>
  );
}
