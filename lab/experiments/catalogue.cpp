// A new experiment is one file, and a line in each of these two lists.
#include "lab/core/experiment.h"

namespace sprat::lab {

// clang-format off
// foundations
namespace simple_xor { Experiment experiment(); }
namespace gated_network { Experiment experiment(); }
namespace regression { Experiment experiment(); }
namespace spectral_learning { Experiment experiment(); }
namespace optimizer_lab { Experiment experiment(); }
namespace binary_classification { Experiment experiment(); }
namespace network_visualisation { Experiment experiment(); }
namespace xor_training { Experiment experiment(); }

// text
namespace tokenizer_lab { Experiment experiment(); }
namespace word2vec { Experiment experiment(); }
namespace text_classifier { Experiment experiment(); }
namespace decoding_lab { Experiment experiment(); }
namespace machine_translation { Experiment experiment(); }
namespace tiny_gpt { Experiment experiment(); }

// sequences
namespace padding_masks { Experiment experiment(); }
namespace time_series { Experiment experiment(); }
namespace gru_sequence { Experiment experiment(); }
namespace transformer_encoder { Experiment experiment(); }
namespace seq2seq { Experiment experiment(); }
namespace sequence_tagging { Experiment experiment(); }
namespace ctc_alignment { Experiment experiment(); }

// vision and sound
namespace cnn { Experiment experiment(); }
namespace autoencoder { Experiment experiment(); }
namespace mnist { Experiment experiment(); }
namespace speech_commands { Experiment experiment(); }

// search and graphs
namespace semantic_search { Experiment experiment(); }
namespace ann_search { Experiment experiment(); }
namespace node_classification { Experiment experiment(); }

// control
namespace dqn { Experiment experiment(); }

// systems
namespace backend_demo { Experiment experiment(); }
namespace backend_training { Experiment experiment(); }
namespace gpu_arithmetic { Experiment experiment(); }
namespace gpu_benchmark { Experiment experiment(); }
namespace turboquant { Experiment experiment(); }

// serving
namespace inference_predict { Experiment experiment(); }
namespace serving { Experiment experiment(); }
namespace tiny_gpt_openai { Experiment experiment(); }

// clang-format on

std::span<const Experiment> experiments() {
  static const Experiment all[] = {
      // foundations
      simple_xor::experiment(),
      gated_network::experiment(),
      regression::experiment(),
      spectral_learning::experiment(),
      optimizer_lab::experiment(),
      binary_classification::experiment(),
      network_visualisation::experiment(),
      xor_training::experiment(),

      // text
      tokenizer_lab::experiment(),
      word2vec::experiment(),
      text_classifier::experiment(),
      decoding_lab::experiment(),
      machine_translation::experiment(),
      tiny_gpt::experiment(),

      // sequences
      padding_masks::experiment(),
      time_series::experiment(),
      gru_sequence::experiment(),
      transformer_encoder::experiment(),
      seq2seq::experiment(),
      sequence_tagging::experiment(),
      ctc_alignment::experiment(),

      // vision and sound
      cnn::experiment(),
      autoencoder::experiment(),
      mnist::experiment(),
      speech_commands::experiment(),

      // search and graphs
      semantic_search::experiment(),
      ann_search::experiment(),
      node_classification::experiment(),

      // control
      dqn::experiment(),

      // systems
      backend_demo::experiment(),
      backend_training::experiment(),
      gpu_arithmetic::experiment(),
      gpu_benchmark::experiment(),
      turboquant::experiment(),

      // serving
      inference_predict::experiment(),
      serving::experiment(),
      tiny_gpt_openai::experiment(),
  };
  return all;
}

}  // namespace sprat::lab
