#include "server/outputs.hpp"

#include <algorithm>

#include "engine/catalog/lineage.hpp"
#include "formats/star.hpp"
#include "jobs/text.hpp"

namespace frazil::server {

std::filesystem::path output_file(const Call& call, const std::string& source) {
  const int number = job_of_source(source);
  Catalog catalog = call.catalog();
  if (const JobPhase state = catalog.at(number).state; !catalog.at(number).has_outputs()) {
    throw HttpError(409, job_name(number), "is " + std::string(phase_name(state)) + ", so it has no outputs",
                    catalog.at(number).is_settled() ? "Retry it." : "Wait for it to finish.");
  }
  std::string name = source.substr(source.find('.') + 1);
  std::ranges::replace(name, '-', '_');
  const std::vector<Output> outputs = outputs_of(catalog, number);
  const auto output = std::ranges::find(outputs, name, &Output::name);
  if (output == outputs.end()) {
    std::vector<std::string> names(outputs.size());
    std::ranges::transform(outputs, names.begin(), &Output::name);
    throw HttpError(404, name, "is no output of " + job_name(number),
                    "Give one of: " + join(names, ", ") + ".");
  }
  return catalog.project().folder_of(number) / output->file;
}

std::filesystem::path output_file(const Call& call) {
  return output_file(call, job_name(call.job()) + "." + call.path.at("output"));
}

std::shared_ptr<const std::vector<Table>> star_blocks(const std::filesystem::path& file) {
  static Memo<std::vector<Table>> memo(500'000'000);
  if (file.extension() != ".star") throw InputError(file, "is no STAR table", "Download it as a file.");
  return memo.get(file, "", [&] { return read_star(file); });
}

Memo<std::string>& picture_memo() {
  static Memo<std::string> memo(128'000'000, [](const std::string& bytes) { return bytes.size(); });
  return memo;
}

std::size_t index_in_path(const Call& call, const std::string& name, std::size_t end) {
  const std::int64_t index = parse_integer(call.path.at(name)).value_or(-1);
  if (index < 0 || std::cmp_greater_equal(index, end)) not_found(call.path.at(name), name + " of this job");
  return index;
}

}  // namespace frazil::server
