#include "cli/shell_help.hpp"

#include <algorithm>
#include <cctype>
#include <sstream>

#include "core/format.hpp"
#include "jobs/text.hpp"

namespace frazil {
namespace {

/// As whole lines. One that began with a full stop or an apostrophe would be a command.
std::string roff(const std::string& text) {
  std::string escaped = "\\&";
  for (const char c : text) {
    if (c == '\n') {
      escaped += escaped.ends_with("\n\\&") ? "\n.PP\n\\&" : "\n\\&";
    } else {
      escaped += c == '\\' ? "\\e" : c == '-' ? "\\-" : std::string(1, c);
    }
  }
  return escaped + '\n';
}

std::string roff(const Section& section) {
  std::string text;
  for (const auto& [term, meaning] : section.entries) text += ".TP\n.B\n" + roff(term) + roff(meaning);
  return text;
}

struct Completion {
  std::string flag, meaning;
  std::string choices;  ///< parted by blanks
};

/// A term is "--name", "--name VALUE" or "--name a|b".
std::vector<Completion> completions_of(Topic topic, std::span<const JobType> types) {
  const auto type = std::ranges::find(types, topic.name, &JobType::name);
  if (type != types.end()) {
    std::erase_if(topic.sections.emplace_back(common_section()).entries, [&](const Entry& entry) {
      return !type->can_split && (entry.term.starts_with("--nodes") || entry.term.starts_with("--tasks"));
    });
  }
  std::vector<Completion> all;
  for (const Section& section : topic.sections) {
    for (const auto& [term, meaning] : section.entries) {
      if (!term.starts_with("--")) continue;
      const std::size_t blank = term.find(' ');
      std::string choices = term.find('|') == std::string::npos ? "" : term.substr(blank + 1);
      std::ranges::replace(choices, '|', ' ');
      all.push_back({term.substr(0, blank), meaning.substr(0, meaning.find(". ")), choices});
    }
  }
  return all;
}

/// The words that may follow a command, which its usage has in lower case: "save apply".
std::string verbs_of(const Topic& topic) {
  std::string usage = topic.usage.substr(topic.usage.find(topic.name) + topic.name.size()), verbs;
  std::ranges::replace_if(usage, [](char c) { return c == '[' || c == ']' || c == '|'; }, ' ');
  std::istringstream words(usage);
  for (std::string word; words >> word && !word.starts_with('-');) {
    if (std::islower(static_cast<unsigned char>(word[0])) != 0) verbs += (verbs.empty() ? "" : " ") + word;
  }
  return verbs;
}

std::string fish_word(const std::string& text) {
  std::string word = "'";
  for (const char c : text) word += std::string(c == '\'' || c == '\\' ? "\\" : "") + c;
  return word + '\'';
}

}  // namespace

std::string manual_page(std::span<const JobType> types, std::span<const Command> other_commands) {
  std::string text =
      formatted(".\\\" -*- coding: UTF-8 -*-\n.TH FRAZIL 1 \"\" \"Frazil {}\"\n", program_version());
  text += ".SH NAME\nfrazil \\- process single-particle cryo-EM data\n.SH SYNOPSIS\n";
  text += roff("frazil JOB --INPUT SOURCE ... --PARAMETER VALUE ... --out DIR") + ".PP\n" + roff(kSourceNote);
  text += ".SH FLAGS OF EVERY JOB\n" + roff(common_section()) + ".SH JOBS AND COMMANDS\n";
  for (const Topic& topic : all_topics(types, other_commands)) {
    text += ".SS " + roff(topic.name) + roff(topic.summary) + ".PP\n.B\n" +
            roff(topic.example.empty() ? topic.usage : topic.example);
    if (!topic.description.empty()) text += ".PP\n" + roff(topic.description);
    for (const Section& section : topic.sections) text += ".PP\n" + roff(section.title + ":") + roff(section);
  }
  text += ".SH EXIT STATUS\n0 when done, 2 for bad input or usage, and 1 for any other failure.\n";
  return text + ".SH SEE ALSO\n" +
         roff(
             "frazil help JOB, frazil --version, and the manual in share/doc/frazil beside the program's "
             "bin.");
}

std::string bash_completions(std::span<const JobType> types, std::span<const Command> other_commands) {
  std::string names = "help --help --version", flags, choices;
  for (const Topic& topic : all_topics(types, other_commands)) {
    names += ' ' + topic.name;
    flags += "    " + topic.name + ") flags='--help";
    for (const Completion& one : completions_of(topic, types)) {
      flags += ' ' + one.flag;
      if (!one.choices.empty())
        choices += formatted("    '{} {}') words='{}' ;;\n", topic.name, one.flag, one.choices);
    }
    flags += "' ;;\n";
    if (const std::string verbs = verbs_of(topic); !verbs.empty())
      choices += formatted("    '{0} {0}') words='{1}' ;;\n", topic.name, verbs);
  }
  return formatted(R"script(_frazil() {{
  local word=${{COMP_WORDS[COMP_CWORD]}} words= flags=
  case ${{COMP_WORDS[1]}} in
{}  esac
  case "${{COMP_WORDS[1]}} ${{COMP_WORDS[COMP_CWORD-1]}}" in
{}  esac
  [[ $word == -* ]] && words=$flags
  [[ $COMP_CWORD == 1 || ${{COMP_WORDS[1]}} == help ]] && words='{}'
  COMPREPLY=($(compgen -W "$words" -- "$word"))
}}
complete -o default -F _frazil frazil
)script",
                   flags, choices, names);
}

std::string fish_completions(std::span<const JobType> types, std::span<const Command> other_commands) {
  std::string text;
  for (const Topic& topic : all_topics(types, other_commands)) {
    text += formatted("complete -c frazil -f -n __fish_use_subcommand -a {} -d {}\n", topic.name,
                      fish_word(topic.summary));
    if (const std::string verbs = verbs_of(topic); !verbs.empty())
      text += formatted("complete -c frazil -f -n 'contains -- {} (commandline -opc)[-1]' -a {}\n",
                        topic.name, fish_word(verbs));
    for (const auto& [flag, meaning, choices] : completions_of(topic, types)) {
      text += formatted("complete -c frazil -n 'contains -- {} (commandline -opc)[2]' -l {} -d {}{}\n",
                        topic.name, flag.substr(2), fish_word(meaning),
                        choices.empty() ? "" : " -x -a " + fish_word(choices));
    }
  }
  return text;
}

}  // namespace frazil
