#include "lab/core/run.h"
#include "lab/kit/local_server.h"
#include "lab/kit/scratch_folder.h"
#include "lab/kit/xor_network.h"
#include "sprat/runtime/predictor.h"

namespace sprat::lab::serving {

std::string request(const Tensor& input, int64_t batch_size) {
  return formatted(R"({{"input": [{}], "batch_size": {}}})", join(input.to_vector()), batch_size);
}

void perform(Run& run) {
  const ScratchFolder scratch;
  const std::optional<std::string> given = run.option("model");
  const std::string path = given ? *given : save_xor_network(scratch.file("xor.safetensors"));
  const Predictor model(path, DeviceChoice([](const std::string&) {}, {.name = "cpu"}));
  const nn::DenseNetwork& network = model.network();
  const Tensor rows = (rand({2, network.widths().front()}) < 0.5) * 1.0;
  LocalServer server(path);

  std::vector<float> served;
  for (const Json& value : server.post("/predict", request(rows, 2)).json()["prediction"].items()) {
    served.push_back(static_cast<float>(value.number()));
  }
  run.find("rows that a batch of 2 gives", 1.0 * served.size() / network.widths().back());
  run.find("difference from the network itself",
           abs(tensor(served) - network(rows).flatten()).max());

  int refused = 0;
  refused += server.post("/predict", request(rows, 0)).error_code() == "invalid_batch_size";
  refused += server.post("/predict", request(rows, 3)).error_code() == "invalid_input_dimensions";
  refused += server.post("/predict", R"({"input": [0,)").error_code() == "invalid_json";
  refused += server.get("/predict").error_code() == "unsupported_method";
  refused += server.post("/predict", request(rows, 2), false).error_code() == "invalid_api_key";
  run.find("of 5 bad requests, refused with the cause", refused);
  run.show({Text{"Requests and replies", server.transcript()}});
}

Experiment experiment() {
  return {.name = "serving",
          .topic = "serving",
          .question = "Does a network give the same answers over HTTP?",
          .about =
              "The server of 'sprat serve' starts on a free port of this machine with a dense "
              "network, answers a batch, refuses five bad requests, and stops. Unless a model "
              "is named, one that knows XOR is trained first.",
          .options = {{"model", "A dense network, as safetensors or ZNN"}},
          .picture = "requests",
          .evidence = {equals("rows that a batch of 2 gives", 2),
                       equals("difference from the network itself", 0),
                       equals("of 5 bad requests, refused with the cause", 5)},
          .run = perform};
}

}  // namespace sprat::lab::serving
