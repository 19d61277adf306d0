// Usage: model_files online|offline NAME [FILE]. Prints the sizes of the files as JSON, or the path
// of the one.
#include "sprat/io/model_files.h"

#include <cstdio>

#include "sprat/base/error.h"
#include "sprat/base/json.h"

int main(int count, char** arguments) {
  using namespace sprat;
  if (count < 3) return 2;
  const LocateOptions options = {.offline = std::string_view(arguments[1]) == "offline"};
  try {
    if (count > 3)
      return std::puts(fetch_model_file(arguments[2], arguments[3], options).c_str()) < 0;
    std::vector<std::string> members;
    for (const auto& [name, bytes] : list_model_files(arguments[2], options)) {
      members.push_back(formatted("{}: {}", json_quote(name), bytes));
    }
    std::printf("{%s}\n", join(members).c_str());
    return 0;
  } catch (const Error& error) {
    std::fprintf(stderr, "sprat: %s\n", error.what());
    return 1;
  }
}
