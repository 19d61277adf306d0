#include "sprat/backends/gpu/kernels/updates.h"

#include "sprat/backends/gpu/kernels/items.h"

namespace sprat::gpu {
namespace {

struct SgdItem {
  SPRAT_DEVICE static void run(const SgdCall& call, int64_t at) {
    const SgdScalars given = *call.scalars;
    float pull = call.gradient[at] + given.weight_decay * call.parameter[at];
    if (call.velocity != nullptr) call.velocity[at] = pull += given.momentum * call.velocity[at];
    call.parameter[at] -= given.rate * pull;
  }
};

struct AdamWItem {
  SPRAT_DEVICE static void run(const AdamWCall& call, int64_t at) {
    const AdamWScalars given = *call.scalars;
    const float pull = call.gradient[at];
    const float mean = call.mean[at] += given.mean_share * (pull - call.mean[at]);
    const float square = call.square[at] += given.square_share * (pull * pull - call.square[at]);
    const float change = mean / (sqrtf(square) * given.root_scale + given.epsilon);
    call.parameter[at] = given.kept * call.parameter[at] - given.step * change;
  }
};

}  // namespace

void update_by_sgd(const Queue& queue, const SgdCall& call) { launch_items<SgdItem>(queue, call); }

void update_by_adamw(const Queue& queue, const AdamWCall& call) {
  launch_items<AdamWItem>(queue, call);
}

}  // namespace sprat::gpu
