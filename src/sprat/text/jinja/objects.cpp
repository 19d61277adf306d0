#include "sprat/text/jinja/objects.h"

#include "sprat/base/error.h"
#include "sprat/text/jinja/printing.h"
#include "sprat/text/jinja/unicode.h"

namespace sprat::jinja {

Range::Range(int64_t start, int64_t stop, int64_t step) : start_(start), stop_(stop), step_(step) {
  constexpr int longest = 100'000;
  if (step == 0) fail(Fault::argument, "the step of a range must not be 0");
  const __int128_t distance = __int128_t{stop} - start;
  if (distance == 0 || (distance > 0) != (step > 0)) return;
  const __int128_t count = (distance + (step > 0 ? -1 : 1)) / step + 1;
  if (count > longest) fail(Fault::argument, "a range may have at most {} items", longest);
  length_ = static_cast<int64_t>(count);
}

void Range::print(TextBuilder& out) {
  out << formatted("range({}, {}{})", start_, stop_, step_ == 1 ? "" : formatted(", {}", step_));
}

std::optional<Value> Range::attribute(std::string_view name) {
  if (name == "start") return Value::integer(start_);
  if (name == "stop") return Value::integer(stop_);
  if (name == "step") return Value::integer(step_);
  return std::nullopt;
}

Iterator* Range::iterate() {
  return generate([this, index = int64_t{0}]() mutable -> std::optional<Value> {
    if (index == length_) return std::nullopt;
    return at(index++);
  });
}

Value Range::at(int64_t index) const {
  return Value::integer(static_cast<int64_t>(start_ + __int128_t{step_} * index));
}

std::string_view DictView::type_name() const {
  constexpr std::string_view names[] = {"dict_keys", "dict_values", "dict_items"};
  return names[static_cast<int>(part_)];
}

void DictView::print(TextBuilder& out) {
  write_repr(out << type_name() << "(", Value::list(items_of(Value(this))));
  out << ")";
}

Iterator* DictView::iterate() {
  return generate([this, at = size_t{0}]() mutable -> std::optional<Value> {
    if (at == dict_->entries().size()) return std::nullopt;
    const auto& [key, value] = dict_->entries()[at++];
    if (part_ == Part::items) return Value::pair(key, value);
    return part_ == Part::keys ? key : value;
  });
}

bool DictView::has_same_members(const DictView& other) const {
  if (part_ == Part::values) return false;
  if (part_ == Part::items) return equal(Value(dict_), Value(other.dict_));
  for (const Entry& entry : dict_->entries()) {
    if (other.dict_->find(entry.key) == nullptr) return false;
  }
  return dict_->entries().size() == other.dict_->entries().size();
}

void Namespace::print(TextBuilder& out) {
  out << "<Namespace ";
  if (std::exchange(printing_, true)) {
    out << "{...}";
  } else {
    write_repr(out, Value(&members_));
    printing_ = false;
  }
  out << ">";
}

std::optional<Value> Namespace::attribute(std::string_view name) {
  const Value* member = members_.find(name);
  return member == nullptr ? std::nullopt : std::optional(*member);
}

void Namespace::set(Value name, Value value) {
  if (name.is(Kind::text) && name.text().starts_with('_')) {
    fail(Fault::argument, "a name in a namespace may not start with '_', as '{}' does",
         shortened(name.text()));
  }
  members_.set(name, value);
}

std::optional<Value> Loop::peek() {
  if (taken_ < ahead_.size()) return ahead_.items()[taken_];
  const auto item = source_->next();
  if (item) ahead_.push(*item);
  return item;
}

std::optional<Value> Loop::advance() {
  const auto item = peek();
  if (!item) return item;
  if (++taken_ == ahead_.size()) {
    ahead_.clear();
    taken_ = 0;
  }
  ++index_;
  previous_ = std::exchange(current_, *item);
  return item;
}

std::optional<int64_t> Loop::length() {
  if (!length_) {
    while (const auto item = source_->next()) ahead_.push(*item);
    length_ = index_ + 1 + static_cast<int64_t>(ahead_.size() - taken_);
  }
  return length_;
}

void Loop::print(TextBuilder& out) {
  out << formatted("<LoopContext {}/{}>", index_ + 1, *length());
}

std::optional<Value> Loop::attribute(std::string_view name) {
  if (name == "index0") return Value::integer(index_);
  if (name == "index") return Value::integer(index_ + 1);
  if (name == "first") return Value::boolean(index_ == 0);
  if (name == "last") return Value::boolean(!peek());
  if (name == "length") return Value::integer(*length());
  if (name == "revindex") return Value::integer(*length() - index_);
  if (name == "revindex0") return Value::integer(*length() - index_ - 1);
  if (name == "depth") return Value::integer(depth_ + 1);
  if (name == "depth0") return Value::integer(depth_);
  if (name == "previtem") return previous_;
  if (name == "nextitem") return peek();
  if (name == "cycle") return function_value([this](const Arguments& all) { return cycle(all); });
  if (name != "changed") return std::nullopt;
  return function_value([this](const Arguments& all) { return changed(all); });
}

Value Loop::cycle(const Arguments& arguments) const {
  if (arguments.positional.empty()) fail(Fault::argument, "loop.cycle needs something to cycle");
  return arguments.positional[index_ % arguments.positional.size()];
}

Value Loop::changed(const Arguments& arguments) {
  if (equal(last_changed_, Value::tuple(arguments.positional))) return Value::boolean(false);
  ListBuilder copy;
  copy.append(arguments.positional);
  last_changed_ = Value::tuple(copy.items());
  return Value::boolean(true);
}

Value Loop::call(const Arguments& /*arguments*/) {
  fail(Fault::argument, "only a loop that is marked 'recursive' can be called");
}

}  // namespace sprat::jinja
