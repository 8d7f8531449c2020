// The libtorch twins of ../workloads, on the weights and data that workload.c exports.
#include "torch_common.hpp"

#include <ATen/ops/cat.h>
#include <ATen/ops/conv2d.h>
#include <ATen/ops/cross_entropy_loss.h>
#include <ATen/ops/embedding.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/gelu.h>
#include <ATen/ops/layer_norm.h>
#include <ATen/ops/linear.h>
#include <ATen/ops/max_pool2d.h>
#include <ATen/ops/mse_loss.h>
#include <ATen/ops/scaled_dot_product_attention.h>
#include <fstream>
#include <map>
#include <torch/csrc/autograd/anomaly_mode.h>
#include <torch/csrc/autograd/autograd.h>

namespace {

std::map<std::string, Tensor> named;
std::vector<Tensor> params, all_inputs, all_targets;
int64_t length, heads;
double learning_rate;

void read_weights() {
  std::ifstream file(WEIGHTS_FILE, std::ios::binary);
  std::string name;
  bool is_float, is_parameter;
  size_t rank;
  while (file >> name >> is_float >> is_parameter >> rank) {
    std::vector<int64_t> shape(rank);
    for (int64_t &size : shape) file >> size;
    Tensor x = at::empty(shape, is_float ? at::kFloat : at::kLong);
    file.ignore().read(static_cast<char *>(x.data_ptr()), static_cast<std::streamsize>(x.nbytes()));
    if (!file) quit(WEIGHTS_FILE " ends inside %s.", name.c_str());
    named[name] = x;
    if (is_parameter) params.push_back(x.requires_grad_());
    if (name.starts_with("inputs.")) all_inputs.push_back(x);
    if (name.starts_with("targets.")) all_targets.push_back(x);
  }
  if (params.empty()) quit(WEIGHTS_FILE " is missing, or has no parameters.");
}

struct Layer {
  explicit Layer(const std::string &name)
      : weight(named.at(name + ".weight")), bias(named.at(name + ".bias")) {}
  Tensor linear(const Tensor &x) const { return at::linear(x, weight, bias); }
  Tensor conv(const Tensor &x) const { return at::conv2d(x, weight, bias, 1, 1); }
  Tensor norm(const Tensor &x) const { return at::layer_norm(x, weight.sizes(), weight, bias); }
  Tensor weight, bias;
};

struct Chain {
  Tensor operator()(const Tensor &, const Tensor &) const {
    Tensor h = x;
    for (int64_t i = 0; i < length; i++) h = h.mul(a).add(b).tanh().add(x);
    return h.sum();
  }
  Tensor x = named.at("x"), a = named.at("a"), b = named.at("b");
};

struct ThreeLayers {
  Tensor with_tanh(const Tensor &x) const {
    return head.linear(second.linear(first.linear(x).tanh()).tanh());
  }
  Layer first{"first"}, second{"second"}, head{"head"};
};

struct Tiny : ThreeLayers {
  Tensor operator()(const Tensor &inputs, const Tensor &targets) const {
    return at::mse_loss(with_tanh(inputs), targets);
  }
};

struct Pinn : ThreeLayers {
  static Tensor derivative(const Tensor &y, const Tensor &x) {
    return torch::autograd::grad({y}, {x}, {}, true, true)[0];
  }
  Tensor operator()(const Tensor &points, const Tensor &targets) const {
    Tensor x = points.detach().requires_grad_();
    Tensor slope = derivative(with_tanh(x).sum(), x);
    return at::mse_loss(derivative(slope.sum(), x), targets);
  }
};

struct Mlp : ThreeLayers {
  Tensor operator()(const Tensor &inputs, const Tensor &labels) const {
    Tensor h = first.linear(inputs).relu();
    h = second.linear(h).relu();
    return at::cross_entropy_loss(head.linear(h), labels);
  }
};

// chunk() gives the same views as a slice for each part, with a cheaper backward pass.
struct Lstm {
  Tensor operator()(const Tensor &sequences, const Tensor &labels) const {
    Tensor hidden = at::zeros({sequences.size(1), head.weight.size(1)}), cell = hidden;
    for (int64_t t = 0; t < length; t++) {
      auto parts = gates.linear(at::cat({sequences.select(0, t), hidden}, 1)).chunk(4, 1);
      Tensor input = parts[0].sigmoid(), forget = parts[1].sigmoid();
      Tensor candidate = parts[2].tanh(), output = parts[3].sigmoid();
      cell = forget.mul(cell).add(input.mul(candidate));
      hidden = output.mul(cell.tanh());
    }
    return at::cross_entropy_loss(head.linear(hidden), labels);
  }
  Layer gates{"gates"}, head{"head"};
};

struct Cnn : ThreeLayers {
  Tensor operator()(const Tensor &images, const Tensor &labels) const {
    Tensor h = at::max_pool2d(first.conv(images).relu(), 2);
    h = at::max_pool2d(second.conv(h).relu(), 2);
    return at::cross_entropy_loss(head.linear(h.flatten(1)), labels);
  }
};

struct Block {
  Tensor attend(const Tensor &x) const {
    auto parts = qkv.linear(attention_norm.norm(x)).chunk(3, 2);
    for (Tensor &part : parts) part = part.view({x.size(0), length, heads, -1}).transpose(1, 2);
    Tensor h = at::scaled_dot_product_attention(parts[0], parts[1], parts[2], {}, 0, true);
    return x.add(projection.linear(h.transpose(1, 2).reshape(x.sizes())));
  }
  Tensor feed_forward(const Tensor &x) const {
    return x.add(down.linear(at::gelu(up.linear(mlp_norm.norm(x)))));
  }
  std::string name;
  Layer attention_norm{name + ".attention_norm"}, qkv{name + ".qkv"};
  Layer projection{name + ".projection"}, mlp_norm{name + ".mlp_norm"};
  Layer up{name + ".up"}, down{name + ".down"};
};

struct Gpt {
  Gpt() {
    auto next = [this] { return "blocks." + std::to_string(blocks.size()); };
    while (named.contains(next() + ".qkv.weight")) blocks.push_back(Block{next()});
  }
  Tensor operator()(const Tensor &ids, const Tensor &next_ids) const {
    Tensor h = at::embedding(tokens, ids).add(positions);
    for (const Block &block : blocks) h = block.feed_forward(block.attend(h));
    return at::cross_entropy_loss(head.linear(norm.norm(h)).flatten(0, 1), next_ids.flatten());
  }
  Tensor tokens = named.at("tokens"), positions = named.at("positions");
  std::vector<Block> blocks;
  Layer norm{"norm"}, head{"head"};
};

using Model = std::function<Tensor(const Tensor &inputs, const Tensor &targets)>;

Model model_named(const std::string &name) {
  if (name == "chain") return Chain();
  if (name == "tiny") return Tiny();
  if (name == "pinn") return Pinn();
  if (name == "mlp") return Mlp();
  if (name == "lstm") return Lstm();
  if (name == "cnn") return Cnn();
  if (name == "gpt") return Gpt();
  quit("There is no twin of \"%s\".", name.c_str());
}

Model model;
AdamW optimiser;
size_t steps;
double last_loss;

void step() {
  bool trains = !all_inputs.empty();
  for (const Tensor &param : params) param.mutable_grad().reset();
  Tensor loss =
      trains ? model(all_inputs[steps % all_inputs.size()], all_targets[steps % all_targets.size()])
             : model({}, {});
  steps++;
  loss.backward();
  if (trains) optimiser.step(params, learning_rate);
  last_loss = loss.item<double>();
}

void report_step() {
  step();
  at::NoGradGuard no_grad;
  double gradient_norm = 0, norm = 0;
  for (const Tensor &param : params) {
    norm = std::hypot(norm, std::sqrt(param.square().sum().item<double>()));
    if (param.grad().defined())
      gradient_norm = std::hypot(gradient_norm, param.grad().norm().item<double>());
  }
  printf("%.9g %.9g %.9g", last_loss, gradient_norm, norm);
}

void enter_anomaly_mode() { torch::autograd::AnomalyMode::set_enabled(true); }

void time_steps() { printf("%.6g", median_seconds(step, read_number(), 1)); }

} // namespace

int main(int argc, char **argv) {
  if (argc != 5) quit("usage: torch_workload NAME LENGTH HEADS LEARNING_RATE");
  length = std::stol(argv[2]);
  heads = std::stol(argv[3]);
  learning_rate = std::stod(argv[4]);
  read_weights();
  model = model_named(argv[1]);
  const Command commands[] = {{"about", about},
                              {"step", report_step},
                              {"anomaly", enter_anomaly_mode},
                              {"time", time_steps}};
  serve(commands, std::size(commands));
}
