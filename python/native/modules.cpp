// Modules, losses and optimisers. Python owns a module's parameters, and lends them before a call.
#include <nanobind/stl/function.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "bindings.h"
#include "sprat/base/error.h"
#include "sprat/sprat.h"

namespace sprat::python {
namespace {

// Those that `tensors` lacks become undefined.
void lend_tensors(nn::Module& module, const StateDict& tensors, const std::string& prefix) {
  for (const nn::Member& member : module.members()) {
    if (member.tensor != nullptr) {
      const auto given = tensors.find(prefix + member.name);
      *member.tensor = given == tensors.end() ? Tensor() : given->second;
    }
    for (size_t i = 0; i < member.modules.size(); ++i) {
      lend_tensors(*member.modules[i], tensors, prefix + member.inner_prefix(i));
    }
  }
}

// Stands for a module that was written in Python.
struct NamedTensors : nn::Module {
  nn::Members members() override {
    nn::Members all;
    for (auto& [name, tensor] : tensors) all.emplace_back(name, tensor);
    return all;
  }

  StateDict tensors;
};

void load_state(StateDict targets, const StateDict& state, bool strict) {
  NamedTensors module;
  module.tensors = std::move(targets);
  module.load_state_dict(state, strict);
}

nn::ActivationFunction activation_named(std::string_view name) {
  const std::pair<std::string_view, nn::ActivationFunction> known[] = {
      {"gelu", gelu},       {"gelu_tanh", gelu_tanh}, {"relu", relu},
      {"sigmoid", sigmoid}, {"silu", silu},           {"tanh", tanh}};
  for (const auto& [called, function] : known) {
    if (called == name) return function;
  }
  fail(Fault::argument, "an activation is gelu, gelu_tanh, relu, sigmoid, silu or tanh, not '{}'",
       name);
}

template <class Class, class Base = nn::Layer>
auto module_class(nb::module_& module, const char* name) {
  return nb::class_<Class, Base>(module, name)
      .def("__deepcopy__", [](const Class& original, nb::handle /*memo*/) { return original; });
}

template <class Block, class Base>
auto block_class(nb::module_& module, const char* name) {
  const auto make = [](Block* block, int64_t width, int64_t heads, int64_t hidden, double dropout,
                       std::string_view activation, double eps, bool norm_first, bool bias) {
    new (block)
        Block(width, heads, {hidden, dropout, activation_named(activation), eps, norm_first, bias});
  };
  return module_class<Block, Base>(module, name)
      .def("__init__", make)
      .def_ro("self_attn", &Block::self_attn, nb::rv_policy::copy)
      .def_ro("linear1", &Block::linear1, nb::rv_policy::copy)
      .def_ro("linear2", &Block::linear2, nb::rv_policy::copy)
      .def_ro("norm1", &Block::norm1, nb::rv_policy::copy)
      .def_ro("norm2", &Block::norm2, nb::rv_policy::copy);
}

void bind_layers(nb::module_& module) {
  using namespace nn;
  nb::class_<Module>(module, "Module")
      .def("parameter",
           [](Module& owner, std::string_view name) {
             for (const Member& member : owner.members()) {
               if (member.name == name && member.tensor != nullptr) return *member.tensor;
             }
             return Tensor();
           })
      .def("lend", [](Module& owner, const StateDict& tensors, bool training) {
        lend_tensors(owner, tensors, "");
        owner.train(training);
      });
  nb::class_<Layer, Module>(module, "Layer").def("forward", &Layer::forward);
  module_class<Linear>(module, "Linear").def(nb::init<int64_t, int64_t, bool>());
  module_class<Embedding>(module, "Embedding").def(nb::init<int64_t, int64_t>());
  module_class<LayerNorm>(module, "LayerNorm").def(nb::init<int64_t, double, bool>());
  module_class<RMSNorm>(module, "RMSNorm").def(nb::init<int64_t, double>());
  module_class<MLP>(module, "MLP")
      .def("__init__",
           [](MLP* mlp, const Extents& widths, std::string_view activation) {
             new (mlp) MLP(widths, activation_named(activation));
           })
      .def_ro("layers", &MLP::layers, nb::rv_policy::copy);
  module.def("load_state", load_state);
}

template <class Conv>
void bind_conv(nb::module_& module, const char* name) {
  const auto make = [](Conv* conv, int64_t channels, int64_t filters, int64_t size, int stride,
                       int padding, int dilation, int groups, bool causal, bool bias) {
    new (conv) Conv(channels, filters, size, {stride, padding, dilation, groups, causal, bias});
  };
  module_class<Conv>(module, name).def("__init__", make);
}

void bind_sliding_layers(nb::module_& module) {
  using namespace nn;
  bind_conv<Conv1d>(module, "Conv1d");
  bind_conv<Conv2d>(module, "Conv2d");
  module_class<MaxPool2d>(module, "MaxPool2d").def(nb::init<int, int, int>());
  module_class<GRU>(module, "GRU")
      .def(nb::init<int64_t, int64_t>())
      .def("run", nb::overload_cast<const Tensor&, const Tensor&>(&GRU::operator(), nb::const_));
}

void bind_attention(nb::module_& module) {
  using namespace nn;
  using Masks = const AttentionMasks&;
  using Input = const Tensor&;
  nb::class_<AttentionMasks>(module, "AttentionMasks").def(nb::init<bool, Tensor, Tensor>());
  module_class<MultiheadAttention>(module, "MultiheadAttention")
      .def(nb::init<int64_t, int64_t, double, bool>())
      .def_ro("num_heads", &MultiheadAttention::num_heads)
      .def_ro("out_proj", &MultiheadAttention::out_proj, nb::rv_policy::copy)
      .def("attend", nb::overload_cast<Input, Input, Input, Masks>(&MultiheadAttention::operator(),
                                                                   nb::const_))
      .def("weights", &MultiheadAttention::weights);
  block_class<TransformerEncoderLayer, Layer>(module, "TransformerEncoderLayer")
      .def("encode",
           nb::overload_cast<Input, Masks>(&TransformerEncoderLayer::operator(), nb::const_));
  block_class<TransformerDecoderLayer, Module>(module, "TransformerDecoderLayer")
      .def_ro("multihead_attn", &TransformerDecoderLayer::multihead_attn, nb::rv_policy::copy)
      .def_ro("norm3", &TransformerDecoderLayer::norm3, nb::rv_policy::copy)
      .def("decode", &TransformerDecoderLayer::operator());
}

void bind_functional(nb::module_& module) {
  using namespace nn::functional;
  const auto whole = [](const Tensor& logits, const Tensor& targets, int64_t divisor) {
    return cross_entropy(logits, targets, {divisor});
  };
  const auto chunked = [](const Tensor& x, const std::function<Tensor(Tensor)>& head,
                          const Tensor& targets, int64_t divisor, int64_t chunk_tokens) {
    return chunked_cross_entropy(x, head, targets, {divisor, chunk_tokens});
  };
  module.def("linear", linear)
      .def("layer_norm", layer_norm)
      .def("dropout", dropout)
      .def("glu", glu)
      .def("swiglu", swiglu)
      .def("mse_loss", mse_loss)
      .def("binary_cross_entropy", binary_cross_entropy)
      .def("binary_cross_entropy_with_logits", binary_cross_entropy_with_logits)
      .def("cross_entropy", whole)
      .def("chunked_cross_entropy", chunked);
}

void bind_optimisers(nb::module_& module) {
  using namespace optim;
  using Parameters = const std::vector<Tensor>&;
  nb::class_<Optimizer>(module, "Optimizer")
      .def_prop_rw("lr", &Optimizer::lr, &Optimizer::set_lr)
      .def("zero_grad", &Optimizer::zero_grad)
      .def("step", nb::overload_cast<>(&Optimizer::step))
      .def("state_dict", &Optimizer::state_dict)
      .def("load_state_dict", &Optimizer::load_state_dict);
  nb::class_<SGD, Optimizer>(module, "SGD")
      .def("__init__", [](SGD* made, Parameters all, double lr, double momentum, double decay) {
        new (made) SGD(all, lr, {momentum, decay});
      });
  nb::class_<AdamW, Optimizer>(module, "AdamW")
      .def("__init__",
           [](AdamW* made, Parameters all, double lr, double beta1, double beta2, double eps,
              double decay) { new (made) AdamW(all, lr, {beta1, beta2, eps, decay}); });
  module.def("clip_grad_norm_", nn::utils::clip_grad_norm_)
      .def("scheduled_rate",
           [](double peak, int decay, int64_t warm_up, int64_t total, double least, int64_t done) {
             return Schedule{peak, static_cast<Schedule::Decay>(decay), warm_up, total, least}.rate(
                 done);
           });
}

}  // namespace

void bind_modules(nb::module_& module) {
  bind_layers(module);
  bind_sliding_layers(module);
  bind_attention(module);
  bind_functional(module);
  bind_optimisers(module);
}

}  // namespace sprat::python
