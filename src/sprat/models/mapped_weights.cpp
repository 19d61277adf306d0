#include "sprat/models/mapped_weights.h"

#include <algorithm>
#include <set>

#include "sprat/base/atomic_file.h"
#include "sprat/base/digest.h"
#include "sprat/base/error.h"
#include "sprat/base/file_lock.h"
#include "sprat/base/folders.h"
#include "sprat/base/machine.h"
#include "sprat/base/sizes.h"
#include "sprat/io/weight_cache.h"
#include "sprat/models/row_converter.h"
#include "sprat/tensor/panel_layout.h"

namespace sprat {
namespace {

using weight_cache::State;

// Written in whole units of this, a file can stay in memory as huge pages.
constexpr int64_t write_unit = 2 << 20;

struct PlannedMatrix {
  StoredWeights::Request request;
  const Format* format;

  int64_t bytes(int64_t rows) const {
    return Weight::packed_bytes(*format, rows, request.whole.columns());
  }
  int64_t padded_bytes() const { return round_up(bytes(request.rows.count()), line_bytes); }
};

std::string model_path(const ModelLocation& location) {
  if (!location.is_gguf) return real_path(location.path);
  return real_path(parent_of(location.path)) + "/" + base_name(location.path);
}

class WeightFile {
 public:
  WeightFile(StoredWeights& source, const ModelLocation& location, const LoadOptions& options)
      : source_(source), options_(options) {
    for (const StoredWeights::Request& request : source.requests()) {
      if (request.held == nullptr) continue;
      matrices_.push_back({request, request.held});
      header_.data_bytes += matrices_.back().padded_bytes();
    }
    for (const MappedFile* file : source.files()) {
      header_.sources.push_back(weight_cache::Source::of(*file));
    }
    header_.model = model_path(location);
    if (!source.summary().quantised_from.empty()) header_.mix = source.mix()->name;
    header_.key = key();
    path_ = weight_cache::path_for(header_);
  }

  std::vector<Weight> map() {
    if (!open()) make();
    const Buffer data = borrow_mapping(file_, header_.data_bytes, options_.locked);
    std::vector<Weight> weights;
    weights.reserve(matrices_.size());
    for (std::byte* start = data.get(); const PlannedMatrix& matrix : matrices_) {
      weights.emplace_back(*matrix.format, matrix.request.rows.count(),
                           matrix.request.whole.columns(), Buffer(data, start));
      start += matrix.padded_bytes();
    }
    return weights;
  }

 private:
  static RowConverter read(const PlannedMatrix& matrix) {
    return RowConverter(matrix.request.wanted());
  }

  // One panel of each conversion is part of the key. So a change to the layout or to an encoder
  // retires old files even if nobody thinks of the version.
  std::string key() const {
    std::string facts;
    for (const auto& [path, bytes, modified] : header_.sources) {
      facts += formatted("{} {} {}\n", path, bytes, modified);
    }
    // The one setting that reorders rows without changing a shape.
    const auto* attention = source_.spec().find_mixer<nn::AttentionSpec>();
    const int64_t head_size = attention != nullptr ? attention->head_size : 0;
    std::set<std::pair<const Format*, const Format*>> sampled;
    for (const PlannedMatrix& matrix : matrices_) {
      const auto& [request, format] = matrix;
      const Rows& rows = request.rows;
      facts += formatted("{} {} {} {} {} {} {} {}\n", request.name, format->name, head_size,
                         rows.first, rows.run, rows.period, rows.paired, join(request.whole.shape));
      if (!sampled.emplace(request.whole.format, format).second) continue;
      append_rows(matrix, read(matrix), 0, std::min<int64_t>(rows.count(), panel_rows), facts);
    }
    return digest(facts);
  }

  static void append_rows(const PlannedMatrix& matrix, const RowConverter& rows, int64_t first,
                          int64_t count, std::string& bytes) {
    const size_t start = bytes.size();
    bytes.resize(start + matrix.bytes(count));
    rows.pack(*matrix.format, first, count, reinterpret_cast<std::byte*>(&bytes[start]));
  }

  // Maps the file if it is the right one. If another is in its place, records what is wrong.
  bool open() {
    file_ = nullptr;
    flaw_ = "";
    if (!size_of_file(path_)) return false;
    auto file = std::make_shared<const MappedFile>(path_);
    const weight_cache::Entry entry = weight_cache::examine(*file);
    // The key covers the sources, and more exactly than a header can spell their paths.
    if (entry.state == State::damaged || entry.state == State::other_version) {
      flaw_ = describe(entry.state);
    } else if (entry.header.key == header_.key && entry.header.data_bytes == header_.data_bytes) {
      file_ = std::move(file);
    } else {
      flaw_ = entry.state == State::sound ? "sprat or the model's settings have changed"
                                          : describe(State::source_changed);
    }
    return file_ != nullptr;
  }

  void make() {
    const std::string folder = weight_cache::folder();
    std::optional<FileLock> lock;
    with_advice([&] {
      make_folders(folder);
      lock.emplace(folder + "/.lock");
    });
    const bool alone = lock->acquire(
        [&] { options_.notice("Waiting for another process that is writing mapped weights"); });
    if (open()) return;
    if (!flaw_.empty()) options_.notice(formatted("Making {} again: {}", path_, flaw_));
    with_advice([&] {
      remove_outdated(alone);
      write(alone);
    });
    file_ = std::make_shared<const MappedFile>(path_);
    if (weight_cache::examine(*file_).header.key != header_.key) {
      fail(Fault::file, "another process replaced {} as it was made; try again", path_);
    }
  }

  static void with_advice(FunctionRef<void()> work) {
    try {
      work();
    } catch (const Error& error) {
      fail(error.fault(), "{}; {}set SPRAT_CACHE to another folder", error.what(),
           error.fault() == Fault::resource ? "make room with 'sprat rm', or " : "");
    }
  }

  // This comes first, so that the disk need not hold the old and the new at once.
  void remove_outdated(bool alone) const {
    for (const weight_cache::Entry& entry : weight_cache::entries()) {
      const bool same_model = entry.state == State::source_changed &&
                              entry.header.sources.front().path == header_.sources.front().path;
      const bool abandoned = alone && entry.state == State::unfinished;
      if (entry.path == path_ || same_model || abandoned) remove_tree(entry.path);
    }
  }

  void write(bool alone) {
    // An even number of seconds in the past: every file system can hold it, and no write gives it.
    header_.sealed = std::time(nullptr) / 2 * 2 - 2;
    std::string pending = header_.bytes();
    const uint64_t total = pending.size() + header_.data_bytes;
    if (const auto room = free_disk_bytes(weight_cache::folder()); room && *room < total) {
      fail(Fault::resource, "the mapped weights need {}, but {} has {} free", human_bytes(total),
           weight_cache::folder(), human_bytes(*room));
    }
    // A draft that is named after its model says more in a list, but needs the lock.
    AtomicFile file = alone ? AtomicFile(path_, path_ + std::string(weight_cache::draft_extension))
                            : AtomicFile(path_);
    try {
      options_.progress(0, total);
      for (const PlannedMatrix& matrix : matrices_) write_matrix(matrix, pending, file, total);
      file.append(pending);
      file.set_modified(header_.sealed);
      file.commit();
    } catch (...) {
      file.clear();  // only an empty draft is deleted
      throw;
    }
    options_.progress(total, total);
  }

  // `pending` is what follows the end of the file, and is too little to write yet.
  void write_matrix(const PlannedMatrix& matrix, std::string& pending, AtomicFile& file,
                    uint64_t total) const {
    const RowConverter rows = read(matrix);
    rows.for_each_slice([&](int64_t first, int64_t count) {
      append_rows(matrix, rows, first, count, pending);
      const size_t whole = pending.size() / write_unit * write_unit;
      file.append({pending.data(), whole});
      pending.erase(0, whole);
      options_.progress(file.size(), total);
    });
    pending.resize(round_up(std::ssize(pending), line_bytes));
  }

  StoredWeights& source_;
  const LoadOptions& options_;
  std::vector<PlannedMatrix> matrices_;
  weight_cache::Header header_;
  std::string path_;
  std::shared_ptr<const MappedFile> file_;
  std::string_view flaw_;
};

}  // namespace

std::vector<Weight> map_weights(StoredWeights& dry_run, const ModelLocation& location,
                                const LoadOptions& options) {
  return WeightFile(dry_run, location, options).map();
}

}  // namespace sprat
