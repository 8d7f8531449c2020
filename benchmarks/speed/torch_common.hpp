// What both libtorch programs need. They include one header per op, which compiles much faster.
#pragma once

#include "harness.h"

#include <ATen/core/Tensor.h>
#include <ATen/core/grad_mode.h>
#include <ATen/ops/_fused_adamw.h>
#include <ATen/ops/zeros.h>
#include <ATen/ops/zeros_like.h>
#include <dlfcn.h>
#include <torch/version.h>

using at::Tensor;

inline void about() {
  auto core_name = reinterpret_cast<char *(*)()>(dlsym(RTLD_DEFAULT, "openblas_get_corename"));
  printf("libtorch %s", TORCH_VERSION);
  if (core_name) printf(", OpenBLAS kernel %s", core_name());
}

// The fused update, with the defaults. Which parameters have a gradient must not change.
class AdamW {
public:
  void step(const std::vector<Tensor> &all, double learning_rate) {
    at::NoGradGuard no_grad;
    if (params.empty()) start(all);
    std::vector<Tensor> grads;
    grads.reserve(params.size());
    for (const Tensor &param : params) grads.push_back(param.grad());
    *steps[0].data_ptr<float>() += 1;
    at::_fused_adamw_(params, grads, means, squares, {}, steps, learning_rate, 0.9, 0.999, 0.01,
                      1e-8, false, false);
  }

private:
  void start(const std::vector<Tensor> &all) {
    for (const Tensor &param : all) {
      if (!param.grad().defined()) continue;
      params.push_back(param);
      means.push_back(at::zeros_like(param));
      squares.push_back(at::zeros_like(param));
    }
    steps.assign(params.size(), at::zeros({})); // one counter serves them all
  }

  std::vector<Tensor> params, means, squares, steps;
};
