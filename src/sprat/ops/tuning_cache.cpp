#include "sprat/ops/tuning_cache.h"

#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <filesystem>

#include "sprat/base/atomic_file.h"
#include "sprat/base/error.h"
#include "sprat/base/machine.h"
#include "sprat/base/mapped_file.h"
#include "sprat/base/thread_pool.h"

namespace sprat {
namespace {

std::string tuning_folder() { return cache_folder() + "/tuning"; }

std::string tuning_path(std::string_view instruction_set) {
  std::string name;
  for (const unsigned char letter : formatted("{} {}", processor_name(), instruction_set)) {
    if (std::isalnum(letter) != 0) {
      name += static_cast<char>(std::tolower(letter));
    } else if (!name.empty() && !name.ends_with('-')) {
      name += '-';
    }
  }
  return formatted("{}/{}.txt", tuning_folder(), name);
}

std::string tuning_header() { return formatted("sprat tuning 1\nbuild {}\n", build_id()); }

}  // namespace

std::string tuning_key(const Operator& op, Inputs in) {
  std::vector<std::string> types;
  for (const Operand& input : in) {
    if (!input.is_tensor()) {
      types.push_back(input.text());
      continue;
    }
    std::vector<uint64_t> sizes;
    for (const uint64_t size : input.shape().sizes()) sizes.push_back(std::bit_ceil(size));
    types.push_back(formatted("{} [{}]", name_of(input.tensor().type()), join(sizes)));
  }
  const Device& device = in.front().device();
  const std::string where =
      device.is_host() ? std::to_string(thread_count()) : device.description();
  return formatted("{}\t{}\t{}", op.name(), where, join(types));
}

Tuning read_tuning(std::string_view instruction_set) {
  // Asking for the processor's name is slow on a large machine, so most never do.
  if (cache_folder().empty() || access(tuning_folder().c_str(), X_OK) != 0) return {};
  Tuning tuning;
  try {
    const MappedFile file(tuning_path(instruction_set));
    const std::string header = tuning_header();
    if (!file.text().starts_with(header)) return {};
    std::string_view rest = file.text().substr(header.size());
    for (size_t end = 0; (end = rest.find('\n')) != rest.npos; rest.remove_prefix(end + 1)) {
      const std::string_view line = rest.substr(0, end);
      const size_t tab = line.rfind('\t');
      if (tab != line.npos) tuning.emplace(line.substr(0, tab), line.substr(tab + 1));
    }
  } catch (const Error&) {
    return {};
  }
  return tuning;
}

std::string store_tuning(std::string_view instruction_set, Tuning found) {
  if (cache_folder().empty()) {
    fail(Fault::argument, "there is no folder to keep the tuning in; set SPRAT_CACHE or HOME");
  }
  found.merge(read_tuning(instruction_set));
  std::string text = tuning_header();
  for (const auto& [key, algorithm] : found) text += formatted("{}\t{}\n", key, algorithm);

  std::string path = tuning_path(instruction_set);
  std::error_code ignored;  // if the folder cannot be made, writing the file says so
  std::filesystem::create_directories(tuning_folder(), ignored);
  write_atomically(path, text);
  return path;
}

}  // namespace sprat
