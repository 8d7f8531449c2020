/* Trains a character-level GPT on a text file, and samples from it. */
#include "text.h"

#include <getopt.h>
#include <gradblame.h>
#include <stdlib.h>
#include <unistd.h>

enum { LAYERS = 4, HEADS = 4, WIDTH = 128, CONTEXT = 64, BATCH = 16, SAVE_EVERY = 100 };

#define LEARNING_RATE 1e-3
#define MAX_GRADIENT_NORM 1.0
#define TEMPERATURE 0.8

/* ---- The model. Its names are those of the same model in PyTorch. ---- */

typedef struct {
  gb_tensor *weight, *bias;
} Layer;

typedef struct {
  Layer attention_norm, qkv, attention_out, mlp_norm, mlp_in, mlp_out;
} Block;

typedef struct {
  gb_params *params;
  gb_tensor *vocabulary, *tokens, *positions;
  Block blocks[LAYERS];
  Layer final_norm;
} Model;

static gb_tensor *random_matrix(int64_t rows, int64_t columns) {
  return gb_mul(gb_randn(GB_SHAPE(rows, columns)), gb_scalar(0.02));
}

static Layer new_layer(gb_params *params, const char *prefix, const char *name, gb_tensor *weight) {
  char weight_name[64], bias_name[64];
  snprintf(weight_name, sizeof weight_name, "%s%s.weight", prefix, name);
  snprintf(bias_name, sizeof bias_name, "%s%s.bias", prefix, name);
  weight = gb_params_add(params, weight_name, weight);
  return (Layer){weight, gb_params_add(params, bias_name, gb_zeros(GB_SHAPE(gb_size(weight, 0))))};
}

static Model new_model(const Text *text) {
  GB_SCOPE_GUARD;
  gb_params *params = gb_params_new("gpt");
  gb_tensor *ones = gb_ones(GB_SHAPE(WIDTH));
  int64_t characters = text->vocabulary_size;
  Model model = {.params = params};
  model.vocabulary = gb_params_add_buffer(params, "vocabulary",
                                          gb_from_i64(text->vocabulary, GB_SHAPE(characters)));
  model.tokens = gb_params_add(params, "tokens.weight", random_matrix(characters, WIDTH));
  model.positions = gb_params_add(params, "positions.weight", random_matrix(CONTEXT, WIDTH));
  for (int i = 0; i < LAYERS; i++) {
    char prefix[24];
    snprintf(prefix, sizeof prefix, "blocks.%d.", i);
    Block *block = &model.blocks[i];
    block->attention_norm = new_layer(params, prefix, "attention_norm", ones);
    block->qkv = new_layer(params, prefix, "qkv", random_matrix(3L * WIDTH, WIDTH));
    block->attention_out = new_layer(params, prefix, "attention_out", random_matrix(WIDTH, WIDTH));
    block->mlp_norm = new_layer(params, prefix, "mlp_norm", ones);
    block->mlp_in = new_layer(params, prefix, "mlp_in", random_matrix(4L * WIDTH, WIDTH));
    block->mlp_out = new_layer(params, prefix, "mlp_out", random_matrix(WIDTH, 4L * WIDTH));
  }
  model.final_norm = new_layer(params, "", "final_norm", ones);
  return model;
}

static gb_tensor *linear(Layer layer, gb_tensor *x) {
  return gb_linear(x, layer.weight, layer.bias);
}

static gb_tensor *norm(Layer layer, gb_tensor *x) {
  return gb_layer_norm(x, layer.weight, layer.bias, 1e-5);
}

/* x is [batch, time, WIDTH]. */
static gb_tensor *attend(const Block *block, gb_tensor *x) {
  gb_shape split = GB_SHAPE(gb_size(x, 0), gb_size(x, 1), 3, HEADS, WIDTH / HEADS);
  gb_tensor *qkv = gb_reshape(linear(block->qkv, x), split);
  qkv = gb_permute(qkv, GB_SHAPE(2, 0, 3, 1, 4)); /* [3, batch, HEADS, time, head width] */
  gb_tensor *heads = gb_attention(gb_select(qkv, 0, 0), gb_select(qkv, 0, 1), gb_select(qkv, 0, 2),
                                  (gb_attention_options){.causal = true});
  return linear(block->attention_out, gb_reshape(gb_transpose(heads, 1, 2), gb_sizes(x)));
}

/* From ids [batch, time] to the logits of each next character, [batch * time, characters]. */
static gb_tensor *forward(const Model *model, gb_tensor *ids) {
  gb_tensor *x = gb_embedding(model->tokens, ids);
  x = gb_add(x, gb_slice(model->positions, 0, 0, gb_size(ids, 1)));
  for (const Block *block = model->blocks; block < model->blocks + LAYERS; block++) {
    x = gb_add(x, attend(block, norm(block->attention_norm, x)));
    gb_tensor *hidden = gb_gelu(linear(block->mlp_in, norm(block->mlp_norm, x)));
    x = gb_add(x, linear(block->mlp_out, hidden));
  }
  x = gb_reshape(norm(model->final_norm, x), GB_SHAPE(-1, WIDTH));
  return gb_linear(x, model->tokens, GB_NONE);
}

/* ---- Training ---- */

typedef struct {
  const char *text, *run, *weights, *batches;
  int64_t steps, log_every, sample;
} Options;

/* [BATCH, CONTEXT + 1] */
static gb_tensor *random_windows(const Text *text) {
  int64_t starts[BATCH], ids[BATCH][CONTEXT + 1];
  if (gb_read_i64(gb_randint(text->length - CONTEXT, GB_SHAPE(BATCH)), starts, BATCH) != GB_OK)
    return NULL;
  for (int row = 0; row < BATCH; row++)
    for (int t = 0; t <= CONTEXT; t++) ids[row][t] = text->ids[starts[row] + t];
  return gb_from_i64(ids[0], GB_SHAPE(BATCH, CONTEXT + 1));
}

static bool save(const Model *model, gb_optim *optim, const Options *options) {
  return !options->run || gb_run_save(model->params, &optim, 1, options->run) == GB_OK;
}

static bool train(const Model *model, gb_optim *optim, const Text *text, gb_tensor *batches,
                  const Options *options) {
  for (int64_t step = gb_optim_steps(optim) + 1; step <= options->steps; step++) {
    GB_SCOPE_GUARD;
    gb_tensor *windows =
        batches == GB_NONE ? random_windows(text) : gb_select(batches, 0, step - 1);
    gb_tensor *next = gb_reshape(gb_slice(windows, 1, 1, CONTEXT + 1), GB_SHAPE(-1));
    gb_tensor *loss = gb_cross_entropy(forward(model, gb_slice(windows, 1, 0, -1)), next);
    gb_optim_zero_grad(optim);
    if (gb_backward(loss) != GB_OK) return false;
    double gradient_norm = gb_clip_grad_norm(gb_params_list(model->params), MAX_GRADIENT_NORM);
    if (gb_optim_step(optim) != GB_OK) return false;

    bool last = step == options->steps;
    if (step == 1 || last || step % options->log_every == 0)
      printf("step %4ld  loss %.6f  gradient norm %.3f\n", step, gb_item(loss), gradient_norm);
    if ((last || step % SAVE_EVERY == 0) && !save(model, optim, options)) return false;
  }
  return true;
}

static bool restore(const Model *model, gb_optim *optim, const Options *options) {
  GB_SCOPE_GUARD;
  gb_tensor *vocabulary = gb_clone(model->vocabulary);
  bool resuming = options->run && access(options->run, F_OK) == 0;
  if (resuming) {
    if (gb_run_load(model->params, &optim, 1, options->run) != GB_OK) return false;
    printf("Resuming after step %ld.\n", gb_optim_steps(optim));
  } else if (options->weights) {
    gb_load_options load = {.allow_extra = true}; /* the batches may be in the same file */
    if (gb_params_load_into_with(model->params, options->weights, load) != GB_OK) return false;
  }
  if (gb_item(gb_sum(gb_ne(vocabulary, model->vocabulary))) != 0) {
    fprintf(stderr, "The saved model was trained on other characters than %s has.\n",
            options->text);
    return false;
  }
  return resuming || save(model, optim, options); /* a bad path shows before any work is done */
}

/* ---- Sampling ---- */

static bool sample(const Model *model, const Text *text, int64_t length) {
  GB_NO_GRAD_GUARD;
  gb_tensor *ids = gb_from_i64((int64_t[]){text->ids[0]}, GB_SHAPE(1, 1));
  for (int64_t i = 0; i < length; i++) {
    gb_scope scope = gb_scope_open();
    gb_tensor *logits = gb_div(gb_select(forward(model, ids), 0, -1), gb_scalar(TEMPERATURE));
    /* With Gumbel noise added, the largest logit is a draw from their softmax. */
    gb_tensor *noise = gb_neg(gb_log(gb_neg(gb_log(gb_rand(gb_sizes(logits))))));
    gb_tensor *next = gb_reshape(gb_argmax(gb_add(logits, noise)), GB_SHAPE(1, 1));
    int64_t id;
    if (gb_read_i64(next, &id, 1) != GB_OK) return false;
    text_print_character(text, id);
    gb_tensor *kept = gb_slice(ids, 1, 1 - CONTEXT, CONTEXT);
    ids = gb_scope_close_keeping(scope, gb_cat(GB_LIST(kept, next), 1));
  }
  if (length) putchar('\n');
  return true;
}

/* ---- The program ---- */

static bool run(const Text *text, const Options *options) {
  GB_SCOPE_GUARD;
  if (text->length <= CONTEXT) {
    fprintf(stderr, "%s is too short: it has %ld characters, and training needs at least %d.\n",
            options->text, text->length, CONTEXT + 1);
    return false;
  }
  printf("%ld characters, %ld distinct\n", text->length, text->vocabulary_size);
  gb_params *file = options->batches ? gb_params_load(options->batches) : NULL;
  gb_tensor *batches = options->batches ? gb_params_get(file, "batches") : GB_NONE;
  Model model = new_model(text);
  gb_optim *optim = gb_adamw(gb_params_list(model.params), LEARNING_RATE);
  bool succeeded = batches && optim && restore(&model, optim, options) &&
                   train(&model, optim, text, batches, options) &&
                   sample(&model, text, options->sample);
  gb_optim_free(optim);
  gb_params_free(model.params);
  gb_params_free(file);
  return succeeded;
}

static const char usage[] =
    "usage: gpt [OPTION...] TEXT_FILE\n"
    "  --steps N       train until step N (default 1000)\n"
    "  --log-every N   print every Nth loss (default 50)\n"
    "  --sample N      then write N characters (default 500)\n"
    "  --run FILE      resume from FILE if it exists, and save there every 100 steps\n"
    "  --weights FILE  start a new run from the weights in a safetensors file\n"
    "  --batches FILE  train on its tensor \"batches\", i64 [steps, batch, time + 1]\n";

static bool parse_count(int64_t least, int64_t *count) {
  char *end;
  *count = strtoll(optarg, &end, 10);
  if (end != optarg && !*end && *count >= least) return true;
  fprintf(stderr, "\"%s\" is not a whole number of at least %ld.\n", optarg, least);
  return false;
}

static bool parse_options(int argc, char **argv, Options *options) {
  static const struct option known[] = {
      {"steps", required_argument, NULL, 'n'},   {"log-every", required_argument, NULL, 'l'},
      {"sample", required_argument, NULL, 's'},  {"run", required_argument, NULL, 'r'},
      {"weights", required_argument, NULL, 'w'}, {"batches", required_argument, NULL, 'b'},
      {"help", no_argument, NULL, '?'},          {0}};
  for (int option; (option = getopt_long(argc, argv, "", known, NULL)) != -1;) {
    if (option == '?') return false;
    if (option == 'n' && !parse_count(0, &options->steps)) return false;
    if (option == 'l' && !parse_count(1, &options->log_every)) return false;
    if (option == 's' && !parse_count(0, &options->sample)) return false;
    if (option == 'r') options->run = optarg;
    if (option == 'w') options->weights = optarg;
    if (option == 'b') options->batches = optarg;
  }
  options->text = argv[optind];
  return optind == argc - 1;
}

int main(int argc, char **argv) {
  Options options = {.steps = 1000, .log_every = 50, .sample = 500};
  if (!parse_options(argc, argv, &options)) {
    fputs(usage, stderr);
    return 2;
  }
  setvbuf(stdout, NULL, _IOLBF, 0);
  Text text;
  bool succeeded = text_read(options.text, &text) && run(&text, &options);
  text_free(&text);
  return succeeded ? 0 : 1;
}
