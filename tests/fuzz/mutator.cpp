// Changes one part of an input. Most changed bytes only make JSON invalid, so JSON is usually
// changed a value at a time.
#include <fstream>
#include <nlohmann/json.hpp>
#include <random>

#include "fuzz/parts.h"
#include "sprat/base/strings.h"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" size_t LLVMFuzzerMutate(char* data, size_t size, size_t most);

namespace sprat::fuzz {
namespace {

using Value = nlohmann::ordered_json;
using Random = std::minstd_rand;

// The mutator's own recursion must not be what overflows.
constexpr int deepest = 100;

template <class List>
auto& any_of(List& list, Random& random) {
  return *std::next(list.begin(), random() % list.size());
}

// The texts in the parser's source, among which are the keys that it knows.
const std::vector<std::string>& words() {
  static const auto all = [] {
    std::ifstream file(fixture(environment("SPRAT_FUZZ_TARGET").value() + ".words"));
    return std::vector<std::string>(std::istream_iterator<std::string>(file), {});
  }();
  return all;
}

const Value& awkward_values() {
  static const Value all = Value::parse(R"([null, true, false, "", "\u0000", "é🦉", [], {}, [[]],
      [null], [0], [-1], [""], [{}], 0, 1, 2, 3, -1, 31, 32, 33, 255, 256, 257, 65536, 1000000,
      2147483647, 2147483648, -2147483649, 4294967296, 4611686018427387904, 9223372036854775807,
      -9223372036854775808, 18446744073709551615, 0.5, -0.5, 1e-30, 1e-300, 1e30, 1e300, -1e300])");
  return all;
}

std::string with_bytes_changed(std::string bytes) {
  const size_t size = bytes.size();
  bytes.resize(size + 64);
  bytes.resize(LLVMFuzzerMutate(bytes.data(), size, bytes.size()));
  return bytes;
}

// A long list, such as a vocabulary, should not crowd out the settings beside it.
Value& any_inside(Value& value, Random& random) {
  if (!value.is_structured() || value.empty() || random() % 6 == 0) return value;
  return any_inside(any_of(value, random), random);
}

Value new_value(Value& document, Random& random) {
  if (random() % 2 == 0) return any_of(awkward_values(), random);
  return random() % 2 == 0 ? Value(any_of(words(), random)) : any_inside(document, random);
}

void change_a_value(Value& document, Random& random) {
  const Value other = new_value(document, random);
  Value& value = any_inside(document, random);
  const bool is_slight = random() % 2 == 0;
  if (value.is_structured() && !value.empty() && random() % 4 == 0) {
    value.erase(std::next(value.begin(), static_cast<int>(random() % value.size())));
  } else if (value.is_object() && (is_slight || &value == &document)) {
    value[any_of(words(), random)] = other;
  } else if (value.is_array() && is_slight) {
    value.push_back(random() % 2 == 0 || value.empty() ? other : Value(any_of(value, random)));
  } else if (value.is_string() && is_slight) {
    value = with_bytes_changed(value);
  } else if (value.is_number_integer() && is_slight) {
    value = static_cast<int64_t>(value.get<uint64_t>() + random() % 5 - 2);
  } else {
    value = other;
  }
}

std::string changed(const std::string& bytes, Random& random) {
  const auto is_shallow = [](int depth, auto /*event*/, Value&) { return depth < deepest; };
  Value document = Value::parse(bytes, is_shallow, false);
  if (!document.is_structured() || random() % 8 == 0) return with_bytes_changed(bytes);
  change_a_value(document, random);
  return document.dump(-1, ' ', false, Value::error_handler_t::replace);
}

}  // namespace
}  // namespace sprat::fuzz

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" size_t LLVMFuzzerCustomMutator(char* data, size_t size, size_t most, unsigned seed) {
  using namespace sprat::fuzz;
  Random random(seed);
  Parts parts = split_parts({data, size});
  if (parts.empty()) return LLVMFuzzerMutate(data, size, most);
  auto* part = &any_of(parts, random);
  // The short parts mostly choose what to do with the long ones.
  for (int tries = 0; tries < 3 && part->second.size() < 32; ++tries) part = &any_of(parts, random);
  part->second = changed(part->second, random);
  const std::string input = join_parts(parts);
  if (input.size() > most) return size;
  std::ranges::copy(input, data);
  return input.size();
}
