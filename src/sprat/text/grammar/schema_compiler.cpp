#include "sprat/text/grammar/schema_compiler.h"

#include "sprat/base/error.h"

namespace sprat::grammars {

const Node* compile_schema(Graph&, std::string_view, std::string_view source, std::string_view,
                           std::optional<std::string_view>) {
  fail(Fault::unsupported, "{} cannot be enforced yet", source);
}

}  // namespace sprat::grammars
