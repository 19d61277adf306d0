#include <algorithm>

#include "lab/core/run.h"
#include "lab/kit/scratch_folder.h"
#include "lab/kit/xor_network.h"
#include "sprat/runtime/predictor.h"

namespace sprat::lab::inference_predict {

std::vector<float> input_for(const Run& run, int64_t width) {
  const std::optional<std::string> given = run.option("input");
  const int64_t rows = run.integer("batch-size");
  if (!given) return (rand({rows != 0 ? rows : 4, width}) < 0.5).to_vector();
  std::vector<float> input;
  for (const Json& item : Json::parse(*given, "--input").items()) {
    input.push_back(static_cast<float>(item.number()));
  }
  const int64_t count = std::ssize(input);
  if (count == 0 || count % width != 0 || (rows != 0 && count != rows * width)) {
    fail(Fault::argument, "--input should have {} numbers for each {}, not {} in all", width,
         rows != 0 ? formatted("of {} rows", rows) : "row", count);
  }
  return input;
}

void perform(Run& run) {
  const ScratchFolder scratch;
  const std::optional<std::string> given = run.option("model");
  const DeviceChoice device([](const std::string&) {}, {.name = run.device()});
  const Predictor model(given ? *given : save_xor_network(scratch.file("xor")), device);
  const std::vector<float> input = input_for(run, model.inputs());
  const std::vector<float> outputs = model.predict(input);
  const auto distance_to = [&](const std::vector<float>& others) {
    return (abs(tensor(others) - tensor(outputs)) / maximum(abs(tensor(outputs)), 1.0)).max();
  };

  std::vector<float> alone;
  for (size_t first = 0; first < input.size(); first += model.inputs()) {
    std::ranges::copy(model.predict(std::span(input).subspan(first, model.inputs())),
                      std::back_inserter(alone));
  }
  run.find("difference from each row alone", distance_to(alone));
  model.network().save(scratch.file("copy"));
  run.find("difference after saving and loading",
           distance_to(Predictor(scratch.file("copy"), device).predict(input)));

  run.show({Text{"The prediction",
                 formatted(R"({{"backend": "{}", "batch_size": {}, "output_size": {}, )"
                           R"("predictions": [{}]}})",
                           run.device(), std::ssize(input) / model.inputs(), model.outputs(),
                           join(outputs))},
            Text{"Its input", formatted("[{}]", join(input))}});
}

Experiment experiment() {
  return {.name = "inference-predict",
          .topic = "serving",
          .question = "Does a saved network answer the same, alone or in a batch?",
          .about =
              "A dense network is loaded from its file and given a batch of rows, as by 'sprat "
              "predict'. Each row is then sent alone, and again through a saved copy. Unless a "
              "model is named, one that knows XOR is trained first.",
          .parameters = {{"batch-size", "Rows; 0 for all of --input, or else 4",
                          Parameter::Kind::integer, 0, 0, 1024}},
          .options = {{"model", "A dense network, as safetensors or ZNN"},
                      {"input", "One flat JSON array of numbers (default: random bits)"}},
          .picture = "prediction",
          .evidence = {at_most("difference from each row alone", 1e-5),
                       equals("difference after saving and loading", 0)},
          .devices = Devices::any,
          .run = perform};
}

}  // namespace sprat::lab::inference_predict
