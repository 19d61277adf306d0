// Usage: locate NAME tokenizer|description|weights [refuse]. Prints the location as JSON.
#include "sprat/io/locate.h"

#include <cstdio>

#include "sprat/base/error.h"
#include "sprat/base/json.h"

int main(int count, char** arguments) {
  using namespace sprat;
  if (count < 3) return 2;
  const std::string_view needs = arguments[2];
  LocateOptions options;
  options.needs = needs == "tokenizer"     ? Needs::tokenizer
                  : needs == "description" ? Needs::description
                                           : Needs::weights;
  options.notice = [](const std::string& line) { std::fprintf(stderr, "%s\n", line.c_str()); };
  if (count > 3) {
    options.check_config = [](const std::string& folder, const std::string&) {
      fail(Fault::unsupported, "refused {}", Json::read(folder + "/config.json").dump());
    };
  }
  try {
    ModelLocation location = locate_model(arguments[1], options);
    for (std::string& header : location.weight_headers) header = json_quote(header);
    std::puts(formatted(R"({{"path": {}, "is_gguf": {}, "name": {}, "headers": [{}]}})",
                        json_quote(location.path), location.is_gguf, json_quote(location.name),
                        join(location.weight_headers))
                  .c_str());
    return 0;
  } catch (const Error& error) {
    std::fprintf(stderr, "sprat: %s\n", error.what());
    return 1;
  }
}
