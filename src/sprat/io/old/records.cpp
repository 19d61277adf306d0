#include "sprat/io/old/records.h"

#include <algorithm>

#include "sprat/base/error.h"
#include "sprat/base/json.h"
#include "sprat/base/sizes.h"

namespace sprat::old {
namespace {

struct Signature {
  std::string_view name;
  Container container;
  uint32_t first_version;
  uint32_t last_version;
};

constexpr Signature signatures[] = {{"ggml", Container::ggml, 0, 0},
                                    {"ggmf", Container::ggmf, 1, 1},
                                    {"ggjt", Container::ggjt, 1, 3},
                                    {"ggcc", Container::ggcc, 10, 10}};

constexpr uint32_t longest_text = 8192;
constexpr uint32_t longest_tensor_name = 256;

// The name was written as a little-endian number, and so reads backwards.
const Signature* find_signature(std::string_view start) {
  const auto* found = std::ranges::find_if(signatures, [&](const Signature& signature) {
    return start.starts_with(std::string(signature.name.rbegin(), signature.name.rend()));
  });
  return found == std::end(signatures) ? nullptr : found;
}

// The version of the quantisation from which a format's blocks have had today's layout.
int64_t settled_in(const Format& format) {
  if (&format == &formats::q4_0 || &format == &formats::q4_1 || &format == &formats::q8_0) return 2;
  return format.quantised() ? 1 : 0;
}

}  // namespace

bool has_signature(std::string_view start) { return find_signature(start) != nullptr; }

RecordReader::RecordReader(std::shared_ptr<const MappedFile> file)
    : file_(std::move(file)), rest_(file_->text()) {
  const Signature& signature = *find_signature(take(4, "its header"));
  container_ = signature.container;
  if (container_ != Container::ggml) version_ = next<uint32_t>();
  if (version_ < signature.first_version || version_ > signature.last_version) {
    fail(Fault::unsupported, "{} is {}, a version that sprat does not know; use another file",
         path(), container_name());
  }
}

std::string RecordReader::container_name() const {
  const std::string_view name = signatures[static_cast<size_t>(container_)].name;
  return container_ == Container::ggml ? std::string(name) : formatted("{} v{}", name, version_);
}

void RecordReader::damaged(std::string_view how) const {
  fail(Fault::file, "{} is damaged: {}; download it again", path(), how);
}

std::string_view RecordReader::take(uint64_t size, std::string_view inside) {
  if (size > rest_.size()) {
    fail(Fault::file, "{} ends inside {}: it is truncated or damaged; download it again", path(),
         inside);
  }
  const std::string_view taken = rest_.substr(0, size);
  rest_.remove_prefix(size);
  return taken;
}

std::string_view RecordReader::next_text() {
  const auto size = next<uint32_t>();
  if (size > longest_text) damaged(formatted("it has a token of {} bytes", size));
  return take(size, "its vocabulary");
}

RecordReader::TensorHead RecordReader::next_tensor_head() {
  constexpr std::string_view inside = "the record of a tensor";
  const uint32_t rank = next<uint32_t>(inside);
  const uint32_t name_size = next<uint32_t>(inside);
  if (rank != 1 && rank != 2) damaged(formatted("a tensor has {} dimensions", rank));
  if (name_size > longest_tensor_name) damaged(formatted("a name has {} bytes", name_size));
  TensorHead head = {.shape = std::vector<int64_t>(rank), .type = next<uint32_t>(inside)};
  for (uint32_t i = rank; i-- > 0;) head.shape[i] = next<uint32_t>(inside);
  head.name = take(name_size, inside);
  if (std::ranges::any_of(head.name, [](char letter) { return letter <= ' ' || letter > '~'; })) {
    damaged(formatted("a tensor is named {}", json_quote(head.name)));
  }
  return head;
}

std::string_view RecordReader::next_tensor_name() const {
  return RecordReader(*this).next_tensor_head().name;
}

const Format& RecordReader::format_of(const TensorHead& head, int64_t file_type) const {
  const auto refuse = [&](std::string_view type) {
    fail(Fault::unsupported,
         "{} holds {} in {}, which is obsolete; use a float file or a newer one, such as ggmlv3",
         path(), head.name, type);
  };
  constexpr uint32_t q4_2 = 4, q4_3 = 5;
  if (head.type == q4_2 || head.type == q4_3) refuse(head.type == q4_2 ? "q4_2" : "q4_3");
  const Format* format = find_gguf_format(head.type);
  if (format == nullptr || !format->readable() || head.type > formats::q6_k.gguf_type) {
    damaged(formatted("{} has the unknown type {}", head.name, head.type));
  }
  const int64_t quantisation =
      container_ == Container::ggml ? file_type / 1000 : int64_t{version_} - 1;
  if (format->quantised() && quantisation < settled_in(*format)) {
    refuse(formatted("the {} of quantisation version {}", format->name, quantisation));
  }
  return *format;
}

StoredTensor RecordReader::next_tensor(int64_t file_type) {
  const TensorHead head = next_tensor_head();
  const Format& format = format_of(head, file_type);
  if (checked_product(head.shape, format.block_bytes).value_or(0) == 0 ||
      head.shape.back() % format.block_values != 0) {
    damaged(
        formatted("{} cannot have the shape [{}] in {}", head.name, join(head.shape), format.name));
  }
  if (container_ >= Container::ggjt) {
    constexpr size_t alignment = 32;
    take(-(file_->text().size() - rest_.size()) % alignment, head.name);
  }
  const std::string_view data = take(format.bytes(*checked_product(head.shape)), head.name);
  return {.name = std::string(head.name),
          .shape = head.shape,
          .type = std::string(format.name),
          .format = &format,
          .bytes = std::as_bytes(std::span(data)),
          .file = file_};
}

}  // namespace sprat::old
