#include "sprat/models/tensor_set.h"

#include "sprat/base/error.h"

namespace sprat {
namespace {

bool starts_with_words(std::string_view name, std::string_view words) {
  return name.starts_with(words) && (name.size() == words.size() || name[words.size()] == '.');
}

Sizes squeezed(Sizes shape) {
  std::erase(shape, 1);
  return shape;
}

}  // namespace

std::string TensorNaming::stored_name(std::string_view name) const {
  constexpr std::string_view in_layer = "layers.";
  std::string result(starts_with_words(name, "lm_head") ? "" : prefix);
  if (name.starts_with(in_layer)) {
    name.remove_prefix(in_layer.size());
    const size_t number = std::min(name.find('.'), name.size() - 1) + 1;
    result.append(layers).append(name.substr(0, number));
    name.remove_prefix(number);
  }
  for (const auto& [ours, theirs] : renames) {
    if (starts_with_words(name, ours))
      return result.append(theirs).append(name.substr(ours.size()));
  }
  return result.append(name);
}

TensorSet::TensorSet(std::span<const StoredTensor> tensors, TensorNaming naming, std::string source)
    : naming_(std::move(naming)), source_(std::move(source)) {
  for (const StoredTensor& tensor : tensors) views_[tensor.name] = view_of(tensor);
}

const TensorView* TensorSet::find(const std::string& name) const {
  const auto entry = views_.find(naming_.stored_name(name));
  return entry == views_.end() ? nullptr : &entry->second;
}

const TensorView& TensorSet::shaped(const std::string& name, const Sizes& shape) const {
  const TensorView* view = find(name);
  if (view == nullptr) {
    fail(Fault::file, "{} lacks the tensor {}; download or convert the whole model again", source_,
         naming_.stored_name(name));
  }
  if (squeezed(view->shape) != squeezed(shape)) {
    fail(Fault::file,
         "{}: {} has the shape [{}], but the model's settings call for [{}]; "
         "download or convert the model again",
         source_, naming_.stored_name(name), join(view->shape), join(shape));
  }
  return *view;
}

TensorView TensorSet::at(const std::string& name, const Sizes& shape) const {
  TensorView view = shaped(name, shape);
  if (view.format == nullptr) {
    fail(Fault::unsupported,
         "{}: {} is stored as {}, which sprat cannot read; use a float or a quantised model",
         source_, naming_.stored_name(name), view.sources.front()->type);
  }
  if (view.columns() != shape.back()) return changed(view, shape);
  view.shape = shape;
  return view;
}

TensorView TensorSet::take(const std::string& name, const Sizes& shape) {
  TensorView view = at(name, shape);
  views_.erase(naming_.stored_name(name));
  return view;
}

const StoredTensor& TensorSet::take_bytes(const std::string& name, const Sizes& shape) {
  const StoredTensor& tensor = *shaped(name, shape).sources.front();
  if (tensor.type != "u8") {
    fail(Fault::file, "{}: {} should be of u8, not {}", source_, tensor.name, tensor.type);
  }
  views_.erase(naming_.stored_name(name));
  return tensor;
}

void TensorSet::put(const std::string& name, TensorView view) {
  put_stored(naming_.stored_name(name), std::move(view));
}

std::optional<TensorView> TensorSet::take_stored(const std::string& name) {
  auto entry = views_.extract(name);
  if (entry.empty()) return std::nullopt;
  return std::move(entry.mapped());
}

void TensorSet::put_stored(const std::string& name, TensorView view) {
  if (!views_.emplace(name, std::move(view)).second) {
    fail(Fault::file, "{} holds {} in two forms; download or convert the model again", source_,
         name);
  }
}

void TensorSet::drop(const std::string& name) {
  drop_stored([module = naming_.stored_name(name)](std::string_view stored) {
    return starts_with_words(stored, module);
  });
}

void TensorSet::drop_stored(FunctionRef<bool(std::string_view)> unwanted) {
  std::erase_if(views_, [&](const auto& entry) { return unwanted(entry.first); });
}

void TensorSet::rename_stored(std::string_view part, std::string_view replacement) {
  std::map<std::string, TensorView> renamed;
  for (auto& [name, view] : views_) {
    const size_t at = name.find(part);
    const std::string wanted =
        at == std::string::npos ? name : std::string(name).replace(at, part.size(), replacement);
    renamed.emplace(views_.contains(wanted) ? name : wanted, std::move(view));
  }
  views_ = std::move(renamed);
}

void TensorSet::add_one_to_stored(FunctionRef<bool(std::string_view)> chosen) {
  for (auto& [name, view] : views_) {
    if (view.format == nullptr || !chosen(name)) continue;
    view = changed(view, view.shape, [](std::vector<float>& values) {
      for (float& value : values) value += 1;
    });
  }
}

}  // namespace sprat
