// The libtorch twin of ops.c.
#include "torch_common.hpp"

#include <ATen/ops/_fused_sgd.h>
#include <ATen/ops/arange.h>
#include <ATen/ops/avg_pool2d.h>
#include <ATen/ops/binary_cross_entropy_with_logits.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/conv2d.h>
#include <ATen/ops/cross_entropy_loss.h>
#include <ATen/ops/dropout.h>
#include <ATen/ops/embedding.h>
#include <ATen/ops/from_blob.h>
#include <ATen/ops/full.h>
#include <ATen/ops/gelu.h>
#include <ATen/ops/layer_norm.h>
#include <ATen/ops/leaky_relu.h>
#include <ATen/ops/linalg_vector_norm.h>
#include <ATen/ops/linear.h>
#include <ATen/ops/max_pool2d.h>
#include <ATen/ops/mse_loss.h>
#include <ATen/ops/ones.h>
#include <ATen/ops/rand.h>
#include <ATen/ops/randint.h>
#include <ATen/ops/randn.h>
#include <ATen/ops/rms_norm.h>
#include <ATen/ops/scalar_tensor.h>
#include <ATen/ops/scaled_dot_product_attention.h>
#include <ATen/ops/silu.h>
#include <ATen/ops/softplus.h>
#include <ATen/ops/stack.h>
#include <c10/util/accumulate.h>
#include <fstream>
#include <map>
#include <torch/csrc/jit/serialization/pickle.h>

namespace {

constexpr double RATE = 1e-2;
constexpr const char *PATH = "op.pt";

Tensor a, b, c, d;
void *elements;

struct {
  std::vector<Tensor> leaves;
  Tensor result, seed, momentum;
  AdamW adamw;
  double norm_limit = 1;
  bool saved = false;
} state;

Tensor copied_in() { return at::from_blob(elements, a.sizes(), a.options()).clone(); }

const Tensor &gradient() {
  if (!a.grad().defined()) a.mutable_grad() = b;
  return a.grad();
}

Tensor sgd() {
  at::NoGradGuard no_grad;
  return a.add_(gradient(), -RATE);
}

Tensor sgd_with_momentum() {
  at::NoGradGuard no_grad;
  if (!state.momentum.defined()) state.momentum = at::zeros_like(a);
  at::_fused_sgd_(a, gradient(), state.momentum, 0.01, 0.9, RATE, 0, false, false, false);
  return a;
}

Tensor adamw() {
  gradient();
  state.adamw.step(state.leaves, RATE);
  return a;
}

Tensor clipped() {
  state.norm_limit *= 0.99999;
  auto norm = at::linalg_vector_norm(gradient()).item<double>();
  return gradient().mul_(std::min(1.0, state.norm_limit / (norm + 1e-6)));
}

Tensor saved() {
  std::vector<char> bytes = torch::jit::pickle_save(a);
  std::ofstream file(PATH, std::ios::binary);
  if (!file.write(bytes.data(), std::ssize(bytes))) quit("Could not write %s.", PATH);
  state.saved = true;
  return a;
}

Tensor loaded() {
  if (!state.saved) saved();
  std::ifstream file(PATH, std::ios::binary | std::ios::ate);
  std::vector<char> bytes(file.tellg());
  file.seekg(0).read(bytes.data(), std::ssize(bytes));
  return torch::jit::pickle_load(bytes).toTensor();
}

using Call = Tensor (*)();
const std::map<std::string, Call> rows = {
#define ROW(name, ...) {#name, []() -> Tensor { return __VA_ARGS__; }},
#include "torch_op_rows.hpp"
};

Call call;

void list_rows() {
  for (const auto &row : rows) printf("%s ", row.first.c_str());
}

Tensor random_tensor(Type type, at::IntArrayRef shape, double low, double high, uint32_t stream) {
  const at::ScalarType types[] = {at::kFloat, at::kDouble, at::kLong, at::kBool};
  elements = random_elements(type, c10::multiply_integers(shape), low, high, stream);
  return at::from_blob(elements, shape, types[type]).clone();
}

Tensor next_operand(int index) {
  Operand operand = read_operand();
  at::IntArrayRef shape(operand.dim, operand.rank);
  Tensor x = random_tensor(operand.type, shape, operand.low, operand.high, index);
  if (operand.role != CONSTANT) state.leaves.push_back(x.requires_grad_());
  if (operand.role == COPY_OF_LEAF) x = x.clone();
  return operand.transposed ? x.transpose(-2, -1) : x;
}

void prepare() {
  state = {};
  call = rows.at(read_word());
  int count = static_cast<int>(read_number()), index = 0;
  for (Tensor *operand : {&a, &b, &c, &d}) {
    *operand = index < count ? next_operand(index) : Tensor();
    index++;
  }
  state.result = call();
  printf("%d", state.result.requires_grad());
}

void forward() { call(); }

void backward() {
  for (const Tensor &leaf : state.leaves) leaf.mutable_grad().reset();
  state.result.backward(state.seed, true);
}

void turn_backward() {
  Type type = state.result.scalar_type() == at::kFloat ? TYPE_F32 : TYPE_F64;
  state.seed = random_tensor(type, state.result.sizes(), -1, 1, MAX_OPERANDS);
  backward();
}

void time_pass() {
  printf("%.6g", median_seconds(state.seed.defined() ? backward : forward, read_number(), 3));
}

void digest_tensor(const Tensor &x) {
  Tensor values = x.detach().to(at::kDouble).contiguous();
  print_digest(values.data_ptr<double>(), values.numel());
}

void digest() {
  if (!state.seed.defined()) return digest_tensor(state.result);
  for (const Tensor &leaf : state.leaves)
    digest_tensor(leaf.grad().defined() ? leaf.grad() : at::zeros_like(leaf));
}

} // namespace

int main() {
  const Command commands[] = {{"about", about},     {"rows", list_rows},
                              {"prepare", prepare}, {"backward", turn_backward},
                              {"time", time_pass},  {"digest", digest}};
  serve(commands, std::size(commands));
}
