#include "sprat/train/ranks/neighbours.h"

#include <algorithm>

#include "sprat/base/machine.h"
#include "sprat/base/strings.h"
#include "sprat/tensor/device.h"

namespace sprat::train {

MachineShare share_of_machine(const Ranks& ranks) {
  const int64_t rank = ranks.share().rank;
  const std::vector<std::string> hosts = ranks.gather(host_name());
  // A launcher binds ranks to cores of their own, to a socket that some share, or not at all.
  const std::vector<std::string> places = ranks.gather(hosts[rank] + " " + allowed_processors());
  const int64_t rivals = std::ranges::count(places, places[rank]);
  return {.local_rank = std::count(hosts.begin(), hosts.begin() + rank, hosts[rank]),
          .cores = static_cast<int>(std::max<int64_t>(usable_cores() / rivals, 1)),
          .ranks = std::ranges::count(hosts, hosts[rank])};
}

int64_t ranks_on_device(const Ranks& ranks, const Device& device) {
  const std::string place = formatted("{} {}", host_name(), device.name());
  return std::ranges::count(ranks.gather(place), place);
}

}  // namespace sprat::train
