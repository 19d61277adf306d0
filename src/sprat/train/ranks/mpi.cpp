#include "sprat/train/ranks/mpi.h"

#include <algorithm>
#include <array>
#include <cstdlib>

#include "sprat/base/error.h"
#include "sprat/base/shared_library.h"

namespace sprat::train {
namespace {

struct Launch {
  const char* variable;  ///< that gives the number of ranks
  int64_t ranks;
  bool suits_open_mpi;
};

std::optional<Launch> launch_named_by(const char* variable, bool suits_open_mpi) {
  const std::optional<std::string> text = environment(variable);
  if (!text) return std::nullopt;
  char* end = nullptr;
  const int64_t ranks = std::strtoll(text->c_str(), &end, 10);
  if (*end != 0 || ranks < 1) {
    fail(Fault::argument, "{} should be a number of ranks, not '{}'", variable, *text);
  }
  return Launch{variable, ranks, suits_open_mpi};
}

std::optional<Launch> find_launch() {
  // Every descendant of a launcher inherits its variables, whether or not it is meant as a rank.
  const std::string wanted = environment("SPRAT_MPI").value_or("1");
  if (wanted == "0") return std::nullopt;
  if (wanted != "1") fail(Fault::argument, "SPRAT_MPI should be 0 or 1, not '{}'", wanted);
  if (const auto launch = launch_named_by("OMPI_COMM_WORLD_SIZE", true)) return launch;
  if (const auto launch = launch_named_by("PMI_SIZE", false)) return launch;
  // Without PMIx, Slurm's tasks are jobs of their own.
  return environment("PMIX_RANK") ? launch_named_by("SLURM_STEP_NUM_TASKS", true) : std::nullopt;
}

SharedLibrary open_mpi_library(const Launch& launch) {
  const std::string reason =
      formatted("{} says that this is one of {} ranks, but", launch.variable, launch.ranks);
  if (const auto named = environment("SPRAT_MPI_LIBRARY")) {
    return {{named->c_str()},
            formatted("{} SPRAT_MPI_LIBRARY names {}, which cannot be opened", reason, *named)};
  }
  const std::string missing = formatted(
      "{} the library of {} cannot be opened; install it, or give its path in SPRAT_MPI_LIBRARY",
      reason, launch.suits_open_mpi ? "Open MPI" : "MPICH");
  if (launch.suits_open_mpi) return {{"libmpi.so.40", "libmpi.40.dylib"}, missing};
  return {{"libmpi.so.12", "libmpich.so.12", "libmpi.12.dylib", "libmpich.12.dylib"}, missing};
}

// One of the few calls that take no handle, and that may come before MPI_Init.
std::string library_version(const SharedLibrary& library) {
  std::string text(1 << 15, 0);  // MPICH asks for the most room, 8192 bytes
  int length = 0;
  library.function<int(char*, int*)>("MPI_Get_library_version")(text.data(), &length);
  return text.substr(0, text.find('\0'));
}

// The two binary interfaces have the same functions, and differ in what a handle is.
template <class Handle>
class MpiWith final : public Mpi {
 public:
  MpiWith(const SharedLibrary& library, Handle world, Handle byte)
      : world_(world),
        byte_(byte),
        all_gather_(library.function<Exchange>("MPI_Allgather")),
        all_to_all_(library.function<Exchange>("MPI_Alltoall")),
        broadcast_(library.function<Broadcast>("MPI_Bcast")),
        finalize_(library.function<int()>("MPI_Finalize")) {
    constexpr int only_this_thread_calls = 1;  // MPI_THREAD_FUNNELED
    int granted = 0;
    const auto start = library.function<int(int*, char***, int, int*)>("MPI_Init_thread");
    if (const int status = start(nullptr, nullptr, only_this_thread_calls, &granted)) {
      fail(Fault::network, "MPI could not start, and gave the error {}", status);
    }
    const auto ask = [&](const char* question) {
      int answer = 0;
      library.function<int(Handle, int*)>(question)(world_, &answer);
      return answer;
    };
    share_ = {ask("MPI_Comm_rank"), ask("MPI_Comm_size")};
  }
  MpiWith(const MpiWith&) = delete;
  MpiWith& operator=(const MpiWith&) = delete;
  ~MpiWith() override { finalize_(); }

  Share share() const override { return share_; }
  void all_gather(const void* mine, void* all, int bytes_each) override {
    all_gather_(mine, bytes_each, byte_, all, bytes_each, byte_, world_);
  }
  void all_to_all(const void* sent, void* received, int bytes_each) override {
    all_to_all_(sent, bytes_each, byte_, received, bytes_each, byte_, world_);
  }
  void broadcast(void* data, int bytes) override { broadcast_(data, bytes, byte_, 0, world_); }

 private:
  using Exchange = int(const void*, int, Handle, void*, int, Handle, Handle);
  using Broadcast = int(void*, int, Handle, int, Handle);

  Handle world_;
  Handle byte_;
  Exchange* all_gather_;
  Exchange* all_to_all_;
  Broadcast* broadcast_;
  int (*finalize_)();
  Share share_;
};

std::unique_ptr<Mpi> start_mpi(const SharedLibrary& library) {
  const std::string version = library_version(library);
  const auto mentions = [&](const char* name) { return version.find(name) != std::string::npos; };
  if (mentions("Open MPI")) {
    // Its handles are the addresses of objects.
    return std::make_unique<MpiWith<void*>>(library, library.function<void>("ompi_mpi_comm_world"),
                                            library.function<void>("ompi_mpi_byte"));
  }
  if (std::ranges::any_of(std::array{"MPICH", "MVAPICH", "Intel(R) MPI"}, mentions)) {
    // MPI_COMM_WORLD and MPI_BYTE, as all that share MPICH's binary interface have them.
    return std::make_unique<MpiWith<int>>(library, 0x44000000, 0x4C00010D);
  }
  fail(Fault::unsupported, "sprat works with Open MPI and MPICH, and not with '{}'",
       version.substr(0, version.find('\n')));
}

}  // namespace

std::unique_ptr<Mpi> join_mpi_job() {
  const std::optional<Launch> launch = find_launch();
  if (!launch || launch->ranks == 1) return nullptr;
  std::unique_ptr<Mpi> mpi = start_mpi(open_mpi_library(*launch));
  // A library that does not know its launcher makes each process a job of its own.
  if (mpi->share().ranks != launch->ranks) {
    fail(Fault::network,
         "{} says that this is one of {} ranks, but MPI's library found {}; give the path of the "
         "launcher's own in SPRAT_MPI_LIBRARY",
         launch->variable, launch->ranks, mpi->share().ranks);
  }
  return mpi;
}

bool is_under_mpi_launcher() { return find_launch().has_value(); }

}  // namespace sprat::train
