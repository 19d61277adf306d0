// The little of MPI that training needs. Its library is opened only under a launcher, so building
// and starting need none, and one program serves both Open MPI and MPICH.
#pragma once

#include <memory>

#include "sprat/train/ranks/share.h"

namespace sprat::train {

/// All ranks must make the same calls, with the same sizes. If one fails, MPI ends the job.
class Mpi {
 public:
  virtual ~Mpi() = default;

  virtual Share share() const = 0;
  /// `all` gets each rank's `mine`, in order.
  virtual void all_gather(const void* mine, void* all, int bytes_each) = 0;
  /// Part i of `sent` goes to rank i, and part i of `received` comes from it.
  virtual void all_to_all(const void* sent, void* received, int bytes_each) = 0;
  /// From rank 0.
  virtual void broadcast(void* data, int bytes) = 0;
};

/// Null unless a launcher started this process as one of several, and SPRAT_MPI is not 0. Throws
/// if the others cannot be reached. A process may call this once.
std::unique_ptr<Mpi> join_mpi_job();

/// Whether a launcher started this process, even as its only rank. False with SPRAT_MPI=0.
bool is_under_mpi_launcher();

}  // namespace sprat::train
