/* A transformer of `depth` pre-norm blocks, on `length` tokens from a vocabulary of `outputs`. */
#include "workloads.h"

enum { MAX_DEPTH = 32 };
#define EPS 1e-5

typedef struct {
  Layer attention_norm, qkv, projection, mlp_norm, up, down;
} Block;

typedef struct {
  Sizes sizes;
  gb_tensor *tokens, *positions;
  Block blocks[MAX_DEPTH];
  Layer norm, head;
} Gpt;

typedef struct {
  char text[64];
} Name;

static Name in_block(int index, const char *layer) {
  Name name;
  snprintf(name.text, sizeof name.text, "blocks.%d.%s", index, layer);
  return name;
}

static Block new_block(gb_params *params, int index, int64_t width) {
  Block block;
  block.attention_norm = new_norm(params, in_block(index, "attention_norm").text, width);
  block.qkv = new_layer(params, in_block(index, "qkv").text, GB_SHAPE(3 * width, width));
  block.projection = new_layer(params, in_block(index, "projection").text, GB_SHAPE(width, width));
  block.mlp_norm = new_norm(params, in_block(index, "mlp_norm").text, width);
  block.up = new_layer(params, in_block(index, "up").text, GB_SHAPE(4 * width, width));
  block.down = new_layer(params, in_block(index, "down").text, GB_SHAPE(width, 4 * width));
  return block;
}

static void build(void *model, gb_params *params) {
  Gpt *gpt = model;
  Sizes sizes = gpt->sizes;
  if (sizes.depth > MAX_DEPTH) {
    gb_fail("The depth is %ld, and the most is %d.", sizes.depth, MAX_DEPTH);
    return;
  }
  gpt->tokens = gb_params_add(params, "tokens", gb_randn(GB_SHAPE(sizes.outputs, sizes.width)));
  gpt->positions =
      gb_params_add(params, "positions", gb_randn(GB_SHAPE(sizes.length, sizes.width)));
  for (int i = 0; i < sizes.depth; i++) gpt->blocks[i] = new_block(params, i, sizes.width);
  gpt->norm = new_norm(params, "norm", sizes.width);
  gpt->head = new_layer(params, "head", GB_SHAPE(sizes.outputs, sizes.width));
}

static gb_tensor *random_tokens(Sizes sizes) {
  return gb_randint(sizes.outputs, GB_SHAPE(sizes.batch, sizes.length));
}

/* The queries, keys or values, as [batch, heads, length, width / heads]. */
static gb_tensor *heads_of(gb_tensor *qkv, int part, Sizes sizes) {
  gb_tensor *h = gb_slice(qkv, 2, part * sizes.width, (part + 1) * sizes.width);
  h = gb_reshape(h, GB_SHAPE(sizes.batch, sizes.length, sizes.heads, -1));
  return gb_transpose(h, 1, 2);
}

static gb_tensor *attend(const Block *block, gb_tensor *x, Sizes sizes) {
  gb_tensor *h = gb_layer_norm(x, block->attention_norm.weight, block->attention_norm.bias, EPS);
  gb_tensor *qkv = gb_linear(h, block->qkv.weight, block->qkv.bias);
  gb_tensor *q = heads_of(qkv, 0, sizes);
  gb_tensor *k = heads_of(qkv, 1, sizes);
  gb_tensor *v = heads_of(qkv, 2, sizes);
  h = gb_attention(q, k, v, (gb_attention_options){.causal = true});
  h = gb_transpose(h, 1, 2);
  h = gb_reshape(h, GB_SHAPE(sizes.batch, sizes.length, sizes.width));
  h = gb_linear(h, block->projection.weight, block->projection.bias);
  return gb_add(x, h);
}

static gb_tensor *feed_forward(const Block *block, gb_tensor *x) {
  gb_tensor *h = gb_layer_norm(x, block->mlp_norm.weight, block->mlp_norm.bias, EPS);
  h = gb_linear(h, block->up.weight, block->up.bias);
  h = gb_gelu(h);
  h = gb_linear(h, block->down.weight, block->down.bias);
  return gb_add(x, h);
}

static gb_tensor *loss(const void *model, gb_tensor *tokens, gb_tensor *next_tokens) {
  const Gpt *gpt = model;
  gb_tensor *h = gb_embedding(gpt->tokens, tokens);
  h = gb_add(h, gpt->positions);
  for (int i = 0; i < gpt->sizes.depth; i++) {
    h = attend(&gpt->blocks[i], h, gpt->sizes);
    h = feed_forward(&gpt->blocks[i], h);
  }
  h = gb_layer_norm(h, gpt->norm.weight, gpt->norm.bias, EPS);
  gb_tensor *logits = gb_linear(h, gpt->head.weight, gpt->head.bias);
  logits = gb_reshape(logits, GB_SHAPE(-1, gpt->sizes.outputs));
  gb_tensor *labels = gb_reshape(next_tokens, GB_SHAPE(-1));
  return gb_cross_entropy(logits, labels);
}

const Workload gpt_workload = {
    .name = "gpt",
    .sizes = {.batch = 16, .width = 128, .outputs = 256, .length = 64, .depth = 4, .heads = 4},
    .model_bytes = sizeof(Gpt),
    .build = build,
    .random_inputs = random_tokens,
    .random_targets = random_tokens,
    .loss = loss,
};
