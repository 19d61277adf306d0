#include "lab/kit/idx.h"

#include <zlib.h>

#include <filesystem>

#include "sprat/base/error.h"

namespace sprat::lab {
namespace {

constexpr int64_t most_idx_values = 1 << 29;

// zlib passes a file that is not gzipped through as it is.
class Inflater {
 public:
  explicit Inflater(const std::string& path)
      : path_(path), file_(gzopen(path.c_str(), "rb"), gzclose) {
    if (!file_) fail_system("open", path);
  }

  // Fewer if the file ends first. Memory grows with what is there, not with what was asked for.
  std::vector<uint8_t> read(int64_t count) {
    std::vector<uint8_t> bytes;
    for (uint8_t piece[1 << 14]; std::ssize(bytes) < count;) {
      const auto wanted = std::min<int64_t>(sizeof piece, count - std::ssize(bytes));
      const int got = gzread(file_.get(), piece, wanted);
      int status = Z_OK;
      const char* complaint = gzerror(file_.get(), &status);  // which begins with the path
      if (status != Z_OK) fail(Fault::file, "cannot read {}", complaint);
      if (got <= 0) break;
      bytes.insert(bytes.end(), piece, piece + got);
    }
    return bytes;
  }

  int64_t read_number() {
    const std::vector<uint8_t> bytes = read(4);
    if (bytes.size() < 4) fail(Fault::file, "{} ends inside its header", path_);
    return int64_t{bytes[0]} << 24 | bytes[1] << 16 | bytes[2] << 8 | bytes[3];
  }

 private:
  std::string path_;
  std::unique_ptr<gzFile_s, int (*)(gzFile)> file_;
};

// Some unpackers, and some copies of the set, put a dot before "idx".
std::string idx_path(const std::string& folder, const std::string& name, int rank) {
  for (const char* suffix : {"", ".gz"}) {
    for (const char joint : {'-', '.'}) {
      std::string path = formatted("{}/{}{}idx{}-ubyte{}", folder, name, joint, rank, suffix);
      std::error_code unreadable;
      if (std::filesystem::is_regular_file(path, unreadable)) return path;
    }
  }
  fail(Fault::file, "{} has no file {}-idx{}-ubyte, with or without .gz", folder, name, rank);
}

}  // namespace

Tensor read_idx(const std::string& path, int rank) {
  Inflater file(path);
  if (const int64_t magic = file.read_number(); magic != 0x800 + rank) {
    fail(Fault::file, "{} should be an IDX file that begins with {:#010x}, not {:#010x}", path,
         0x800 + rank, magic);
  }
  std::vector<int64_t> sizes;
  int64_t count = 1;
  for (int i = 0; i < rank; ++i) {
    count *= sizes.emplace_back(file.read_number());
    if (count == 0) fail(Fault::file, "{} holds nothing", path);
    if (count > most_idx_values) {
      fail(Fault::file, "{} claims more than {} values", path, most_idx_values);
    }
  }
  const std::vector<uint8_t> bytes = file.read(count + 1);
  if (std::ssize(bytes) != count) {
    fail(Fault::file, "{} should hold {} values, and has {}", path, join(sizes, " x "),
         std::ssize(bytes) < count ? formatted("only {}", bytes.size()) : "more");
  }
  const Tensor values(DType::f32, {count});
  std::copy(bytes.begin(), bytes.end(), values.data<float>());
  return values.reshape(sizes);
}

Digits read_digits(const std::string& folder, const std::string& part) {
  const std::string images_path = idx_path(folder, part + "-images", 3);
  const std::string labels_path = idx_path(folder, part + "-labels", 1);
  const Tensor images = read_idx(images_path, 3);
  const Tensor labels = read_idx(labels_path, 1);
  if (images.size(1) != 28 || images.size(2) != 28) {
    fail(Fault::file, "the images of {} should be 28 x 28, not {} x {}", images_path,
         images.size(1), images.size(2));
  }
  if (labels.size(0) != images.size(0)) {
    fail(Fault::file, "{} has {} labels for {} images", labels_path, labels.size(0),
         images.size(0));
  }
  if (const double largest = labels.max().item(); largest > 9) {
    fail(Fault::file, "the labels of {} should be from 0 to 9, and one is {}", labels_path,
         largest);
  }
  return {images.unsqueeze(1), labels.to(DType::i32)};
}

}  // namespace sprat::lab
