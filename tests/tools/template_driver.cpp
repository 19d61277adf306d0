// Renders many templates in one process. Standard input is a JSON array of [path, variables], both
// strings; each line of output is {"text": ...} or {"error": ...}.
#include <cstdio>
#include <map>

#include "sprat/base/error.h"
#include "sprat/base/json.h"
#include "sprat/text/chat_template.h"

int main() {
  using namespace sprat;
  std::map<std::string, ChatTemplate> templates;
  for (const Json& request : Json::read("/dev/stdin").items()) {
    const std::vector<Json> fields = request.items();
    const std::string& path = fields.at(0).text();
    try {
      if (!templates.contains(path)) templates.emplace(path, ChatTemplate::from_file(path));
      const std::string text = templates.at(path).render_json(fields.at(1).text(), "variables");
      std::printf("{\"text\": %s}\n", json_quote(text).c_str());
    } catch (const Error& error) {
      std::printf("{\"error\": %s}\n", json_quote(error.what()).c_str());
    }
    std::fflush(stdout);
  }
}
