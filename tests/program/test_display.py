"""Help, the reference page, the progress bar and the report."""

import fcntl
import os
import pty
import re
import shlex
import struct
import termios
from html.parser import HTMLParser
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).resolve().parents[2]


def test_the_reference_page_is_current(frazil):
    page = (REPOSITORY / "docs/jobs.md").read_text(encoding="utf-8")
    assert page == frazil("help", "--markdown").stdout, "run make docs"


def test_every_job_and_command_has_help_and_takes_the_flags_of_its_example(frazil):
    page = frazil("help", "--markdown").stdout
    examples = re.findall(r"^    frazil (\S+) ?(.*)$", page, re.MULTILINE)
    assert len(examples) == page.count("\n## ") > 0
    for name, example in examples:
        assert f"\n  {name} " in frazil("--help").stdout
        text = frazil(name, "--help").stdout
        assert text == frazil("help", name).stdout
        flags = {word for word in shlex.split(example) if word.startswith("--")}
        assert flags <= set(re.findall(r"^  (--[\w-]+)", text, re.MULTILINE))


def test_no_arguments_is_bad_usage(frazil):
    assert frazil.refuses() == frazil("--help").stdout


def test_a_terminal_gets_a_bar_with_time_left(trial):
    screen, terminal = pty.openpty()
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 24, 70, 0, 0))
    process = trial.start_held(stderr=terminal, env={"TERM": "xterm"})
    os.close(terminal)
    shown = b""
    while not (
        bar := re.search(r"\x1b\[K(Step 3  [━╌]+  25%  [\d.]+ s left)", shown.decode(errors="replace"))
    ):
        shown += os.read(screen, 4096)
    assert len(bar[1]) < 70
    trial.fault("")
    trial.finish(process)
    assert os.read(screen, 4096).endswith(b"\r\x1b[K")
    os.close(screen)


def test_a_log_file_gets_plain_lines(trial):
    lines = trial("count", "--steps", 2, "--out", "job").stderr.splitlines()
    assert lines == ["Using width 12.5 Å (measured).", "Warning: Counting is dull.", "Step 1", "Step 2"]


def test_text_cannot_drive_the_terminal(trial):
    done = trial("show", "--text", "a\x1b]0;title\x07\x9b2Jb", "--out", "job")
    assert not re.search("[\x1b\x07\x9b]", done.stdout + done.stderr)


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.structure, self.attributes, self.text = [], [], ""
        self.feed(html.decode("utf-8"))

    def handle_starttag(self, tag, attrs):
        self.structure.append((tag, [name for name, _ in attrs]))
        self.attributes += attrs

    def handle_data(self, data):
        self.text += data


@pytest.mark.parametrize("status", [0, 2])
def test_text_stays_text_in_a_report(trial, tmp_path, status):
    trial.fault("refuse 1" if status else "")
    markup = '"><img src=x onerror=f()> &amp; {0} <!--'
    for job, text in [("plain", "WORD"), ("marked", markup)]:
        (tmp_path / text).write_text("")
        trial("show", "--text", text, "--file", text, "--out", job, status=status)
    plain, marked = (Page(trial.files(job)["report.html"]) for job in ("plain", "marked"))
    assert marked.structure == plain.structure
    assert marked.text.count(markup) == plain.text.count("WORD") > 10


def test_a_report_stands_alone_and_its_plots_are_in_the_events_as_data(trial):
    trial("show", "--text", "FSC", "--out", "job")
    page = Page(trial.files()["report.html"])
    links = [value for name, value in page.attributes if name in ("src", "href")]
    assert len(links) == 3
    assert all(link.startswith("data:image/png;base64,iVBOR") for link in links)
    assert not {"script", "link"} & {tag for tag, _ in page.structure}
    curve, histogram, heat_map = (event for event in trial.events("job") if event["event"] == "plot")
    assert curve["series"][0]["y"][20] == 0.5
    assert sum(histogram["counts"]) == len(heat_map["values"]) == 32 * 32
