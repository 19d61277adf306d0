// Each gives an input to a parser, and uses what that makes. It may throw sprat's Error. Any other
// exception is a finding, as are a crash, a leak, a hang and an allocation of gigabytes.
#pragma once

#include <stdexcept>

#include "fuzz/parts.h"

namespace sprat::fuzz {

void model_file(const Parts& parts);
void model_folder(const Parts& parts);
void safetensors(const Parts& parts);
void dense_network(const Parts& parts);
void tokenizer(const Parts& parts);
void jinja(const Parts& parts);
void schema(const Parts& parts);
void tool_calls(const Parts& parts);
void training_data(const Parts& parts);
void request(const Parts& parts);

inline void expect(bool holds, const std::string& promise) {
  if (!holds) throw std::logic_error("this does not hold: " + promise);
}

}  // namespace sprat::fuzz
