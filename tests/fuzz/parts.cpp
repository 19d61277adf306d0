#include "fuzz/parts.h"

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "sprat/base/strings.h"

namespace sprat::fuzz {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view heading = "\n--- ";
constexpr uintmax_t most_filled_bytes = 4 << 20;

std::string work_folder() { return environment("SPRAT_FUZZ_FOLDER").value(); }

// Neither a name nor a link may lead out of its folder.
bool is_plain_name(std::string_view name) {
  const auto is_plain = [](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || c == '-' || c == '.';
  };
  return !name.empty() && name.size() < 100 && name[0] != '.' &&
         std::ranges::all_of(name, is_plain);
}

}  // namespace

Parts split_parts(std::string_view input) {
  Parts parts;
  for (size_t at = input.find(heading); at != input.npos;) {
    const size_t name = at + heading.size();
    const size_t end_of_name = input.find('\n', name);
    if (end_of_name == input.npos) break;
    at = input.find(heading, end_of_name + 1);
    parts.emplace(input.substr(name, end_of_name - name),
                  input.substr(end_of_name + 1, at - end_of_name - 1));
  }
  std::erase_if(parts, [](const auto& part) { return !is_plain_name(part.first); });
  return parts;
}

std::string join_parts(const Parts& parts) {
  std::string input;
  for (const auto& [name, bytes] : parts) input.append(heading).append(name).append("\n" + bytes);
  return input;
}

std::string_view part_of(const Parts& parts, std::string_view name) {
  const auto found = parts.find(name);
  return found != parts.end() ? found->second : std::string_view();
}

std::string fixture(std::string_view name) {
  return formatted("{}/fixtures/{}", work_folder(), name);
}

std::string folder_of(const Parts& parts) {
  static const fs::path folder = fs::path(environment("SPRAT_FUZZ_SCRATCH").value()) / "input";
  fs::remove_all(folder);
  fs::create_directories(folder);
  for (const auto& [name, bytes] : parts) std::ofstream(folder / name, std::ios::binary) << bytes;

  const std::string_view base = part_of(parts, "base");
  if (is_plain_name(base) && fs::is_directory(fixture(base))) {
    for (const fs::path& file : fs::directory_iterator(fixture(base))) {
      if (!parts.contains(file.filename().string()))
        fs::create_symlink(file, folder / file.filename());
    }
  }
  if (parts.contains("size") && parts.contains("model")) {
    const uintmax_t size = std::strtoull(parts.at("size").c_str(), nullptr, 10);
    fs::resize_file(folder / "model", std::min(size, most_filled_bytes));
  }
  return folder;
}

}  // namespace sprat::fuzz
