import { useApi } from "../api/hooks";
import { Await } from "../ui/feedback";
import { SearchBox } from "../ui/SearchBox";
import { useSearch } from "../ui/state";
import { useJob } from "./context";

const TIME = new Intl.DateTimeFormat(undefined, { timeStyle: "medium", hourCycle: "h23" });

export function Log() {
  const log = useApi("getLog", useJob().at);
  const [search] = useSearch("q");
  return (
    <>
      <div className="row">
        <SearchBox label="Search the log" />
      </div>
      <Await query={log}>
        {({ lines }) => (
          <div className="panel log" tabIndex={0} role="log" aria-label="Log">
            <ol>
              {lines
                .filter(({ text }) => text.toLowerCase().includes(search.toLowerCase()))
                .map(({ time, level, text }, i) => (
                  <li key={i} className={level}>
                    <time dateTime={time} title={time}>
                      {TIME.format(Date.parse(time) || 0)}
                    </time>{" "}
                    <span>{text}</span>
                  </li>
                ))}
              {lines.length === 0 && <li>It has said nothing yet.</li>}
            </ol>
          </div>
        )}
      </Await>
    </>
  );
}
