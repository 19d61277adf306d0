// Reads a request as JSON. It prints the loss of some rows under an adapter, and saves the
// gradient as if it were an adapter.
#include <cstdio>

#include "sprat/backends/builtins.h"
#include "sprat/base/thread_pool.h"
#include "sprat/models/adapter_writer.h"
#include "sprat/ops/call.h"
#include "sprat/ops/reorder.h"
#include "sprat/train/row_loss.h"

namespace sprat {
namespace {

// A label is its token, or negative if that is not learned.
train::Row row_of(const Json& entry) {
  train::Row row = {};
  for (const Json& id : entry["tokens"].items()) {
    row.tokens.push_back(static_cast<Token>(id.integer()));
  }
  for (const Json& label : entry["labels"].items()) row.learned.push_back(label.integer() >= 0);
  return row;
}

void differentiate(const Json& request) {
  set_thread_count(static_cast<int>(request["threads"].integer_or(thread_count())));
  const Checkpoint checkpoint(locate_model(request["model"].text()));
  const Placement placement = {.device = &open_device(request["device"].text_or("cpu"))};
  const LoadedDecoder model =
      checkpoint.load_decoder(find_mix(request["quant"].text_or("none")),
                              {.place = [&](const StoredWeights&) { return placement; },
                               .adapters = {request["adapter"].text()}});
  const Adapter& adapter = model.adapters.front();
  Tensors parameters;
  for (const auto& [path, target] : adapter.targets()) {
    for (const Tensor& tensor : adapter.tensors(path)) parameters.push_back(tensor);
  }
  std::vector<train::Row> rows;
  for (const Json& entry : request["rows"].items()) rows.push_back(row_of(entry));

  Tape tape;
  for (const Tensor& parameter : parameters) tape.watch(parameter);
  std::printf("%.17g\n", train::loss_of_rows(model.decoder, train::all_of(rows),
                                             request["recomputes"].boolean_or(false)));
  const NoGrad paused;
  for (const Tensor& tensor : parameters) call(ops::Copy(), {tape.gradient(tensor), tensor});
  write_adapter(request["out"].text(), adapter, 1, checkpoint);
}

}  // namespace
}  // namespace sprat

int main() {
  try {
    sprat::differentiate(sprat::Json::read("/dev/stdin"));
  } catch (const std::exception& error) {
    std::fprintf(stderr, "sprat: %s\n", error.what());
    return 1;
  }
}
