#include "cli/help.hpp"

#include <algorithm>
#include <sstream>

#include "cli/terminal.hpp"
#include "cli/topic.hpp"

namespace frazil {
namespace {

constexpr std::size_t kWidth = 100, kIndent = 30;

std::string plain(const Section& section, std::size_t indent = kIndent) {
  if (section.entries.empty()) return "";
  std::string text = "\n" + section.title + ":\n";
  for (const auto& [term, meaning] : section.entries) {
    const std::size_t used = display_width(term) + 2;
    text += "  " + term +
            (used + 2 <= indent ? std::string(indent - used, ' ') : "\n" + std::string(indent, ' '));
    text += wrapped(meaning, indent);
  }
  return text;
}

std::string plain(const Topic& topic) {
  std::string text = "Usage: " + topic.usage + "\n\n" + wrapped(topic.summary);
  if (!topic.description.empty()) text += "\n" + wrapped(topic.description);
  for (const Section& section : topic.sections) text += plain(section);
  if (!topic.example.empty()) text += "\nExample:\n  " + topic.example + "\n";
  return text;
}

std::string table_cell(const std::string& text) {
  std::string cell;
  for (const char c : text) cell += c == '|' ? "\\|" : std::string(1, c == '\n' ? ' ' : c);
  return cell;
}

std::string markdown(const Section& section) {
  if (section.entries.empty()) return "";
  std::string text = "\n| " + section.title + " | Meaning |\n|---|---|\n";
  for (const auto& [term, meaning] : section.entries)
    text += "| `" + table_cell(term) + "` | " + table_cell(meaning) + " |\n";
  return text;
}

std::string markdown(const Topic& topic) {
  std::string text = "\n## " + topic.name + "\n\n" + topic.summary + "\n\n    ";
  text += (topic.example.empty() ? topic.usage : topic.example) + "\n";
  if (!topic.description.empty()) text += "\n" + wrapped(topic.description);
  for (const Section& section : topic.sections) text += markdown(section);
  return text;
}

}  // namespace

std::string wrapped(const std::string& text, std::size_t indent) {
  std::string filled;
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    if (!filled.empty()) filled.append(indent, ' ');
    std::istringstream words(line);
    std::size_t column = indent;
    for (std::string word; words >> word; column += display_width(word)) {
      if (column > indent) {
        const bool fits = column + 1 + display_width(word) <= kWidth;
        filled += fits ? " " : "\n" + std::string(indent, ' ');
        column = fits ? column + 1 : indent;
      }
      filled += word;
    }
    filled += '\n';
  }
  return filled.empty() ? "\n" : filled;
}

std::string overview(std::span<const JobType> types, std::span<const Command> other_commands) {
  Section jobs{"Jobs", {}}, others{"Other commands", {}};
  for (const JobType& type : types) jobs.entries.push_back({type.name, type.summary});
  for (const Command& command : other_commands) others.entries.push_back({command.name, command.summary});
  others.entries.push_back({"help NAME", "Describes a job or command. So does NAME --help."});
  others.entries.push_back({"--version", "Prints the program's version."});
  constexpr std::size_t kNameColumn = 24;
  return "Frazil processes single-particle cryo-EM data.\n\n"
         "Usage: frazil JOB --INPUT SOURCE ... --PARAMETER VALUE ... --out DIR\n" +
         plain(jobs, kNameColumn) + plain(others, kNameColumn) + "\n" + wrapped(kSourceNote);
}

std::string help_text(const JobType& type) {
  Topic topic = topic_of(type);
  topic.sections.push_back(common_section());
  return plain(topic) + (type.inputs.empty() ? "" : "\n" + wrapped(kSourceNote));
}

std::string help_text(const Command& command) {
  return plain(topic_of(command));
}

std::string reference_page(std::span<const JobType> types, std::span<const Command> other_commands) {
  std::string index = "\n| Name | Purpose |\n|---|---|\n", body;
  for (const Topic& topic : all_topics(types, other_commands)) {
    index += "| [`" + topic.name + "`](#" + topic.name + ") | " + table_cell(topic.summary) + " |\n";
    body += markdown(topic);
  }
  return "# Jobs and commands\n\n<!-- Generated from the declarations by `make docs`. -->\n\n" +
         std::string(kSourceNote) +
         "\n[Running jobs](running.md) describes a job's folder, resuming and exit statuses.\n" + index +
         markdown(common_section()) + body;
}

}  // namespace frazil
