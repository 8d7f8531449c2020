/* gradblame: an eager autograd engine whose errors name the line of forward code to fix.
 *
 * Three rules hold for everything below.
 *
 * Lifetime. A tensor that a function returns belongs to the thread's innermost scope, and goes when
 * that closes. Arguments are only borrowed, so calls nest. A handle that is used too late is an
 * error, never another tensor's data.
 *
 * Errors. A call that fails returns NULL or a status, fills this thread's error record and reports
 * it. A function that is handed that NULL fails too and leaves the record alone, until some call
 * has returned the failure as a status or gb_clear_error() has run. So one check of gb_backward()
 * covers every call whose result leads to the loss. Use an in-place op's result too, or check it.
 *
 * Semantics. Ops have PyTorch's names, defaults, broadcasting and type promotion, and a negative
 * dimension counts from the end. */
#ifndef GRADBLAME_H
#define GRADBLAME_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Call sites ---- */

typedef struct {
  const char *file;
  const char *function;
  int line;
} gb_site;

/* GB_API(type, gb_name, ...) declares gb_name(...), and gb_name_at(site, ...) beside it. A macro in
 * gradblame_sites.h turns each direct call of the first into the second, so that reports have the
 * exact line at any optimisation level and without -g. The plain name still serves function
 * pointers and FFIs. */
#define GB_EXPORT __attribute__((visibility("default")))
#define GB_API(type, name, ...)     \
  GB_EXPORT type name(__VA_ARGS__); \
  GB_EXPORT type name##_at(const gb_site *site, __VA_ARGS__)

/* ---- Types ---- */

typedef struct gb_tensor gb_tensor; /* a handle; NULL only ever means "failed" */
#define GB_NONE ((gb_tensor *)1)    /* "absent": no bias, no mask, no gradient */
typedef struct gb_optim gb_optim;
typedef struct gb_params gb_params;
typedef struct gb_error gb_error;

typedef enum { GB_F32, GB_F64, GB_I64, GB_BOOL } gb_dtype;

typedef enum {
  GB_OK = 0,
  GB_ERR_ARGUMENT,            /* a value that the function does not take */
  GB_ERR_SHAPE,               /* shapes that do not fit, or are past a limit */
  GB_ERR_DTYPE,               /* the wrong element type */
  GB_ERR_INDEX,               /* an index, label or dimension out of range */
  GB_ERR_STALE_HANDLE,        /* a tensor used after its scope closed */
  GB_ERR_LIFETIME,            /* a misuse of scopes, retains or threads */
  GB_ERR_IN_PLACE,            /* a write that could not give the right values or gradients */
  GB_ERR_NON_FINITE,          /* NaN or Inf in a loss, a gradient or an update */
  GB_ERR_SAVED_VALUE_CHANGED, /* a value that backward needs was overwritten */
  GB_ERR_GRAPH_FREED,         /* an earlier backward pass spent this graph */
  GB_ERR_NO_GRADIENT,         /* no path leads to a parameter, or no gradient is stored */
  GB_ERR_BAD_GRADIENT,        /* a gradient of the wrong shape, type or value */
  GB_ERR_RECOMPUTATION,       /* a checkpointed block did not repeat itself */
  GB_ERR_CALLBACK,            /* the user's own code failed */
  GB_ERR_OUT_OF_MEMORY,
  GB_ERR_SETTING,
  GB_ERR_FILE,           /* the system could not open, read or write a file */
  GB_ERR_FORMAT,         /* a file is damaged, of another kind, or past a limit */
  GB_ERR_NAME,           /* a name that a set lacks, or has already */
  GB_ERR_GRAPHS_PILE_UP, /* only ever a warning */
} gb_status;

#define GB_MAX_RANK 8

/* A tensor has at most 2^46 elements. */
typedef struct {
  int rank;
  int64_t dim[GB_MAX_RANK];
} gb_shape;

/* It borrows its items. */
typedef struct {
  size_t count;
  gb_tensor *const *items;
} gb_list;

typedef struct {
  uint64_t mark;
} gb_scope;

/* GB_SHAPE(2, 3) and GB_LIST(a, b) make these two from their arguments, each evaluated once. In C++
 * a GB_LIST lasts only to the end of the statement. */
GB_EXPORT gb_shape gb_shape_of(const int64_t *dims, int rank); /* rank 0 is a zero-dim tensor's */
GB_EXPORT gb_list gb_list_of(gb_tensor *const *items, size_t count);

/* ---- Lifetime ---- */

/* Every thread has a root scope, which closes when the thread ends. Closing a scope also closes any
 * that are still open inside it. */
GB_EXPORT gb_scope gb_scope_open(void);
GB_API(void, gb_scope_close, gb_scope scope);
/* Closes the scope but moves `result` to the one around it, and returns it. */
GB_API(gb_tensor *, gb_scope_close_keeping, gb_scope scope, gb_tensor *result);

/* Returns x, which now lives until it is released, and which any thread may now read. */
GB_API(gb_tensor *, gb_retain, gb_tensor *x);
/* Undoes one retain. NULL and GB_NONE are ignored, here and in gb_drop(). */
GB_API(void, gb_release, gb_tensor *x);
/* Ends its scope's hold on x now. A graph that saved x keeps the values. */
GB_API(void, gb_drop, gb_tensor *x);

/* As a statement, GB_SCOPE_GUARD; opens a scope that closes however the enclosing block is left. */
#define GB_SCOPE_GUARD GB_GUARD_HERE(gb_scope_guard, gb_scope_open())

/* ---- Settings ----
 * These are process-wide. Each starts from its environment variable, read at the first call. */

/* GRADBLAME_CALL_STACK_LEVEL. A report shows: 0, the summary and the node's name; 1, also the
 * failing call's stack; 2, also the library's own line; 3 (the default), also the Forward
 * Traceback. */
GB_API(gb_status, gb_set_call_stack_level, int level);
/* GRADBLAME_CHECK_NAN_INF, on by default. */
GB_API(gb_status, gb_set_check_nan_inf, bool on);
/* GRADBLAME_VERBOSE: also show the frames inside the library and above main. */
GB_API(gb_status, gb_set_verbose, bool on);
/* GRADBLAME_THREADS: 1 to 256, or 0 (the default) for one per CPU that the process may use. */
GB_API(gb_status, gb_set_threads, int count);

/* GRADBLAME_ON_ERROR. Silence covers the terminal only, not a handler or the report file. */
typedef enum { GB_ON_ERROR_PRINT, GB_ON_ERROR_ABORT, GB_ON_ERROR_SILENT } gb_on_error;
GB_API(gb_status, gb_set_on_error, gb_on_error action);
/* GRADBLAME_REPORT: a file to which each report is appended as a line of JSON. NULL for none. */
GB_API(gb_status, gb_set_report_path, const char *path);

/* GRADBLAME_KERNELS. The default is the widest that the CPU runs; a wider one is an error. */
typedef enum { GB_KERNELS_BASELINE, GB_KERNELS_AVX2, GB_KERNELS_AVX512 } gb_kernel_tier;
GB_API(gb_status, gb_set_kernel_tier, gb_kernel_tier tier);
GB_EXPORT const char *gb_kernel_tier_name(void);
GB_EXPORT const char *gb_blas_kernel_name(void);

/* Restarts this thread's random numbers. A thread that sets no seed gets a stream of its own from
 * the latest one, which is 0 at first. The numbers do not depend on the thread count. */
GB_EXPORT void gb_seed(uint64_t seed);

/* ---- Errors ---- */

/* This thread's latest error, or NULL. It and its strings last until the thread's next error. */
GB_EXPORT const gb_error *gb_last_error(void);
GB_EXPORT void gb_clear_error(void);

/* These take NULL for "no error", and none returns a NULL string. */
GB_EXPORT gb_status gb_error_kind(const gb_error *error);
GB_EXPORT const char *gb_error_message(const gb_error *error); /* the one-line summary */
GB_EXPORT const char *gb_error_node(const gb_error *error);    /* "SqrtGradNode", or "" */
GB_EXPORT const char *gb_error_text(const gb_error *error);    /* the whole report */
GB_EXPORT const char *gb_error_json(const gb_error *error);
GB_EXPORT const gb_error *gb_error_cause(const gb_error *error); /* the one it wraps, or NULL */
GB_EXPORT const char *gb_status_name(gb_status status);          /* "NonFinite" */

GB_EXPORT const char *gb_error_reason(const gb_error *error); /* the root cause, or "" */
GB_EXPORT const char *gb_error_hint(const gb_error *error);
/* Graphviz source: the failing graph, with the way from the cause to the failure marked. */
GB_EXPORT const char *gb_error_dot(const gb_error *error);

/* The lines that had a part in an error, at most six; rank 0 is the likeliest to need the fix. What
 * is unknown, or past the count, is "" or 0. */
typedef struct {
  const char *role, *op, *text;
  gb_site place;
} gb_error_site;
GB_EXPORT size_t gb_error_site_count(const gb_error *error);
GB_EXPORT gb_error_site gb_error_nth_site(const gb_error *error, size_t rank);

/* Raises an error of the caller's own, and returns GB_ERR_CALLBACK. A failure that no call has yet
 * returned as a status becomes its cause. */
GB_EXPORT gb_status gb_fail(const char *format, ...) __attribute__((format(printf, 1, 2)));
GB_EXPORT gb_status gb_fail_at(const gb_site *site, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Takes the place of printing, for all threads; NULL restores that. It runs on the thread that
 * failed, and must return. Of an error that repeats it gets the 1st, 10th, 100th... */
typedef void (*gb_error_handler)(const gb_error *error, void *user);
GB_EXPORT void gb_set_error_handler(gb_error_handler handler, void *user);

/* ---- Memory ---- */

/* GRADBLAME_MEMORY_LIMIT_MB. Past this many bytes of tensors and nodes, over all threads and their
 * caches, a call fails with GB_ERR_OUT_OF_MEMORY. 0, the default, sets no limit. */
GB_EXPORT void gb_set_memory_limit(size_t bytes);
GB_EXPORT size_t gb_memory_held(void); /* what counts against the limit now */
/* Lists the live tensors and nodes that this thread made, by the line that made them. */
GB_API(gb_status, gb_memory_report, FILE *out);

/* ---- Making tensors ----
 * Data is copied, in row-major order. Constructors that name no type give f32. */

GB_API(gb_tensor *, gb_from_f32, const float *data, gb_shape shape);
GB_API(gb_tensor *, gb_from_f64, const double *data, gb_shape shape);
GB_API(gb_tensor *, gb_from_i64, const int64_t *data, gb_shape shape);
GB_API(gb_tensor *, gb_from_bool, const bool *data, gb_shape shape);
/* Zero-dim. It keeps a double, and takes the other operand's float type (f32 beside integers). */
GB_API(gb_tensor *, gb_scalar, double value);
GB_API(gb_tensor *, gb_zeros, gb_shape shape);
GB_API(gb_tensor *, gb_ones, gb_shape shape);
GB_API(gb_tensor *, gb_full, gb_shape shape, double value);
GB_API(gb_tensor *, gb_arange, int64_t start, int64_t end, int64_t step); /* i64 */
GB_API(gb_tensor *, gb_rand, gb_shape shape);                             /* uniform on [0, 1) */
GB_API(gb_tensor *, gb_randn, gb_shape shape);                            /* standard normal */
/* i64, from 0 to high - 1; high is at most 2^40. */
GB_API(gb_tensor *, gb_randint, int64_t high, gb_shape shape);

/* A new leaf that wants a gradient, and that any thread may read. The name (up to 4,096 bytes) and
 * the float values are copied. Names need not be unique; reports use them. */
GB_API(gb_tensor *, gb_param, const char *name, gb_tensor *initial);

/* ---- Reading tensors ---- */

GB_API(double, gb_item, gb_tensor *x); /* of a tensor with one element; NaN on failure */
/* These give -1 on failure (gb_sizes, a rank of -1). */
GB_API(int64_t, gb_size, gb_tensor *x, int dim);
GB_API(int64_t, gb_numel, gb_tensor *x);
GB_API(int, gb_rank, gb_tensor *x);
GB_API(gb_shape, gb_sizes, gb_tensor *x);
GB_API(int, gb_dtype_of, gb_tensor *x); /* a gb_dtype */
GB_API(bool, gb_requires_grad, gb_tensor *x);

/* From any dtype, in row-major order. `count` must be the number of elements. */
GB_API(gb_status, gb_read_f32, gb_tensor *x, float *out, size_t count);
GB_API(gb_status, gb_read_f64, gb_tensor *x, double *out, size_t count);
GB_API(gb_status, gb_read_i64, gb_tensor *x, int64_t *out, size_t count);

/* Runs a function on x's memory: `count` elements of x's own type (gb_scalar's is double), in
 * row-major order. A tensor that is not contiguous goes through a copy. The pointer is good only
 * until the function returns. Writing counts as an in-place op, and is refused for a tensor that
 * needs a gradient while a graph is being recorded. */
typedef gb_status (*gb_memory_reader)(const void *data, size_t count, void *user);
typedef gb_status (*gb_memory_writer)(void *data, size_t count, void *user);
GB_API(gb_status, gb_read_memory, gb_tensor *x, gb_memory_reader reader, void *user);
GB_API(gb_status, gb_write_memory, gb_tensor *x, gb_memory_writer writer, void *user);

/* Type, shape and values; past 1,000 elements, only those at the edges. */
GB_API(void, gb_print, gb_tensor *x);
GB_API(void, gb_fprint, FILE *out, gb_tensor *x);

/* ---- Elementwise ops ---- */

GB_API(gb_tensor *, gb_add, gb_tensor *a, gb_tensor *b);
GB_API(gb_tensor *, gb_sub, gb_tensor *a, gb_tensor *b);
GB_API(gb_tensor *, gb_mul, gb_tensor *a, gb_tensor *b);
GB_API(gb_tensor *, gb_div, gb_tensor *a, gb_tensor *b); /* true division, also of integers */
GB_API(gb_tensor *, gb_pow, gb_tensor *a, gb_tensor *b);
GB_API(gb_tensor *, gb_remainder, gb_tensor *a, gb_tensor *b);    /* with b's sign */
GB_API(gb_tensor *, gb_floor_divide, gb_tensor *a, gb_tensor *b); /* its gradient is 0 */
GB_API(gb_tensor *, gb_minimum, gb_tensor *a, gb_tensor *b);
GB_API(gb_tensor *, gb_maximum, gb_tensor *a, gb_tensor *b);

/* These give bool. */
GB_API(gb_tensor *, gb_eq, gb_tensor *a, gb_tensor *b);
GB_API(gb_tensor *, gb_ne, gb_tensor *a, gb_tensor *b);
GB_API(gb_tensor *, gb_lt, gb_tensor *a, gb_tensor *b);
GB_API(gb_tensor *, gb_le, gb_tensor *a, gb_tensor *b);
GB_API(gb_tensor *, gb_gt, gb_tensor *a, gb_tensor *b);
GB_API(gb_tensor *, gb_ge, gb_tensor *a, gb_tensor *b);
GB_API(gb_tensor *, gb_logical_and, gb_tensor *a, gb_tensor *b);
GB_API(gb_tensor *, gb_logical_or, gb_tensor *a, gb_tensor *b);
GB_API(gb_tensor *, gb_logical_not, gb_tensor *x);
GB_API(gb_tensor *, gb_isnan, gb_tensor *x);
GB_API(gb_tensor *, gb_isfinite, gb_tensor *x);

GB_API(gb_tensor *, gb_neg, gb_tensor *x);
GB_API(gb_tensor *, gb_abs, gb_tensor *x);
GB_API(gb_tensor *, gb_exp, gb_tensor *x);
GB_API(gb_tensor *, gb_log, gb_tensor *x);
GB_API(gb_tensor *, gb_log1p, gb_tensor *x);
GB_API(gb_tensor *, gb_sqrt, gb_tensor *x);
GB_API(gb_tensor *, gb_rsqrt, gb_tensor *x);
GB_API(gb_tensor *, gb_sin, gb_tensor *x);
GB_API(gb_tensor *, gb_cos, gb_tensor *x);
GB_API(gb_tensor *, gb_acos, gb_tensor *x);
GB_API(gb_tensor *, gb_tanh, gb_tensor *x);
GB_API(gb_tensor *, gb_sigmoid, gb_tensor *x);
GB_API(gb_tensor *, gb_softplus, gb_tensor *x);
GB_API(gb_tensor *, gb_relu, gb_tensor *x);
GB_API(gb_tensor *, gb_leaky_relu, gb_tensor *x, double slope);
GB_API(gb_tensor *, gb_silu, gb_tensor *x);
GB_API(gb_tensor *, gb_gelu, gb_tensor *x);
GB_API(gb_tensor *, gb_gelu_tanh, gb_tensor *x); /* GELU's tanh approximation */

/* INFINITY, with its sign, stands for no limit. Integers stay i64 if the limits are whole. The
 * gradient is 0 at a limit and beyond it. */
GB_API(gb_tensor *, gb_clamp, gb_tensor *x, double low, double high);
/* A replacement that is infinite stands for the largest finite value of that sign. */
GB_API(gb_tensor *, gb_nan_to_num, gb_tensor *x, double nan, double posinf, double neginf);
/* The condition and the mask are bool. */
GB_API(gb_tensor *, gb_where, gb_tensor *condition, gb_tensor *a, gb_tensor *b);
GB_API(gb_tensor *, gb_masked_fill, gb_tensor *x, gb_tensor *mask, double value);
/* Zeroes each element with probability p, and scales the others by 1 / (1 - p). To evaluate, pass
 * 0. */
GB_API(gb_tensor *, gb_dropout, gb_tensor *x, double p);

/* ---- In place ----
 * These write to x, which may be a view, and return it. The operand may overlap it. A backward pass
 * that needs the old values fails and names the write. A parameter can be written only while no
 * graph is being recorded, or through gb_detach(). */

GB_API(gb_tensor *, gb_add_, gb_tensor *x, gb_tensor *y);
GB_API(gb_tensor *, gb_sub_, gb_tensor *x, gb_tensor *y);
GB_API(gb_tensor *, gb_mul_, gb_tensor *x, gb_tensor *y);
GB_API(gb_tensor *, gb_div_, gb_tensor *x, gb_tensor *y);
GB_API(gb_tensor *, gb_relu_, gb_tensor *x);
GB_API(gb_tensor *, gb_copy_, gb_tensor *x, gb_tensor *source); /* broadcasts and converts */
GB_API(gb_tensor *, gb_fill_, gb_tensor *x, double value);

/* ---- Reductions ----
 * Each reduces everything to a zero-dim tensor; its _dim form reduces one dimension. */

GB_API(gb_tensor *, gb_sum, gb_tensor *x);
GB_API(gb_tensor *, gb_sum_dim, gb_tensor *x, int dim, bool keepdim);
GB_API(gb_tensor *, gb_mean, gb_tensor *x);
GB_API(gb_tensor *, gb_mean_dim, gb_tensor *x, int dim, bool keepdim);
GB_API(gb_tensor *, gb_var, gb_tensor *x); /* divides by n - 1 */
GB_API(gb_tensor *, gb_var_dim, gb_tensor *x, int dim, bool keepdim);
GB_API(gb_tensor *, gb_norm, gb_tensor *x); /* Euclidean; its gradient at 0 is 0 */
GB_API(gb_tensor *, gb_norm_dim, gb_tensor *x, int dim, bool keepdim);
GB_API(gb_tensor *, gb_logsumexp, gb_tensor *x);
GB_API(gb_tensor *, gb_logsumexp_dim, gb_tensor *x, int dim, bool keepdim);
/* Equal extremes share the gradient, except in the _dim forms, where the first gets it all. */
GB_API(gb_tensor *, gb_max, gb_tensor *x);
GB_API(gb_tensor *, gb_max_dim, gb_tensor *x, int dim, bool keepdim);
GB_API(gb_tensor *, gb_min, gb_tensor *x);
GB_API(gb_tensor *, gb_min_dim, gb_tensor *x, int dim, bool keepdim);
GB_API(gb_tensor *, gb_argmax, gb_tensor *x); /* i64: the first, in row-major order */
GB_API(gb_tensor *, gb_argmax_dim, gb_tensor *x, int dim, bool keepdim);

GB_API(gb_tensor *, gb_softmax, gb_tensor *x, int dim);
GB_API(gb_tensor *, gb_log_softmax, gb_tensor *x, int dim);
GB_API(gb_tensor *, gb_cumsum, gb_tensor *x, int dim);

/* ---- Views ----
 * These share x's memory, so a write through one shows in the other. */

/* One dimension may be -1. It copies if the strides allow no view. */
GB_API(gb_tensor *, gb_reshape, gb_tensor *x, gb_shape shape);
GB_API(gb_tensor *, gb_transpose, gb_tensor *x, int dim0, int dim1);
GB_API(gb_tensor *, gb_permute, gb_tensor *x, gb_shape order); /* GB_SHAPE(2, 0, 1) */
GB_API(gb_tensor *, gb_squeeze, gb_tensor *x, int dim);        /* if its size is 1 */
GB_API(gb_tensor *, gb_unsqueeze, gb_tensor *x, int dim);
GB_API(gb_tensor *, gb_expand, gb_tensor *x, gb_shape shape); /* -1 keeps a size */
/* As x[start:end] in Python: negative positions count from the end, and both are clamped. */
GB_API(gb_tensor *, gb_slice, gb_tensor *x, int dim, int64_t start, int64_t end);
GB_API(gb_tensor *, gb_slice_step, gb_tensor *x, int dim, int64_t start, int64_t end, int64_t step);
GB_API(gb_tensor *, gb_select, gb_tensor *x, int dim, int64_t index); /* drops the dimension */
GB_API(gb_tensor *, gb_detach, gb_tensor *x);                         /* without its history */

/* ---- Copies and indexing ---- */

GB_API(gb_tensor *, gb_clone, gb_tensor *x);
GB_API(gb_tensor *, gb_cast, gb_tensor *x, gb_dtype dtype); /* a view if x has that type */
GB_API(gb_tensor *, gb_cat, gb_list parts, int dim);
GB_API(gb_tensor *, gb_stack, gb_list parts, int dim);
/* Zeroes what lies above the given diagonal of the last two dimensions; 0 is the main one. */
GB_API(gb_tensor *, gb_tril, gb_tensor *x, int64_t diagonal);
/* An index is i64, and not negative. */
GB_API(gb_tensor *, gb_gather, gb_tensor *x, int dim, gb_tensor *index);
GB_API(gb_tensor *, gb_index_select, gb_tensor *x, int dim, gb_tensor *index);
GB_API(gb_tensor *, gb_scatter_add, gb_tensor *x, int dim, gb_tensor *index, gb_tensor *source);

/* ---- Layers and losses ----
 * Their operands must have one float type. A bias may be GB_NONE. */

/* Vectors, matrices, or stacks of matrices whose leading dimensions broadcast. */
GB_API(gb_tensor *, gb_matmul, gb_tensor *a, gb_tensor *b);
/* x is [..., in], weight [out, in] and bias [out]. */
GB_API(gb_tensor *, gb_linear, gb_tensor *x, gb_tensor *weight, gb_tensor *bias);
/* The table is [count, width]; the result has the shape of the i64 ids, and then the width. */
GB_API(gb_tensor *, gb_embedding, gb_tensor *table, gb_tensor *ids);

/* Over as many last dimensions as the weight has. That may be GB_NONE too, which means one. */
GB_API(gb_tensor *, gb_layer_norm, gb_tensor *x, gb_tensor *weight, gb_tensor *bias, double eps);
GB_API(gb_tensor *, gb_rms_norm, gb_tensor *x, gb_tensor *weight, double eps);

/* x is [batch, in, height, width], with or without the batch, and weight [out, in / groups, height,
 * width]. In the options, 0 means the default: no padding, and 1 for the rest. */
typedef struct {
  int stride, padding, dilation, groups;
} gb_conv_options;
GB_API(gb_tensor *, gb_conv2d, gb_tensor *x, gb_tensor *weight, gb_tensor *bias, gb_conv_options options);
/* A stride of 0 means the size. */
GB_API(gb_tensor *, gb_max_pool2d, gb_tensor *x, int size, int stride);
GB_API(gb_tensor *, gb_avg_pool2d, gb_tensor *x, int size, int stride);

/* softmax(scale q k') v, for [batch, heads, time, width]; the leading dimensions broadcast. With
 * `causal`, query i sees keys 0 to i. A scale of 0 means 1 / sqrt(width). */
typedef struct {
  bool causal;
  double scale;
} gb_attention_options;
GB_API(gb_tensor *, gb_attention, gb_tensor *q, gb_tensor *k, gb_tensor *v, gb_attention_options options);
/* The mask broadcasts to [batch, heads, queries, keys]. It is bool, true where a query may look, or
 * floats to add to the scores, or GB_NONE. A query that may look nowhere gives zeros. */
GB_API(gb_tensor *, gb_attention_masked, gb_tensor *q, gb_tensor *k, gb_tensor *v, gb_tensor *mask, gb_attention_options options);

/* A loss is the mean over its elements. It does not broadcast its target. */
GB_API(gb_tensor *, gb_mse_loss, gb_tensor *prediction, gb_tensor *target);
GB_API(gb_tensor *, gb_binary_cross_entropy_with_logits, gb_tensor *logits, gb_tensor *target);
/* Logits are [batch, classes, ...] and the i64 labels [batch, ...]. */
GB_API(gb_tensor *, gb_cross_entropy, gb_tensor *logits, gb_tensor *labels);
typedef struct {
  int64_t ignore_index; /* elements with this label do not count */
} gb_cross_entropy_options;
#define GB_CROSS_ENTROPY_DEFAULTS GB_VALUE(gb_cross_entropy_options, -100)
GB_API(gb_tensor *, gb_cross_entropy_with, gb_tensor *logits, gb_tensor *labels, gb_cross_entropy_options options);

/* ---- Differentiation ---- */

/* Adds the gradient of a one-element loss to that of every parameter behind it. It fails if the
 * loss or one of those gradients is NaN or Inf. A failed pass changes no stored gradient. Either
 * way the values that the graph saved are freed, unless it is retained. */
GB_API(gb_status, gb_backward, gb_tensor *loss);
typedef struct {
  bool retain_graph;
} gb_backward_options;
GB_API(gb_status, gb_backward_with, gb_tensor *loss, gb_backward_options options);
/* From a y of any shape, whose own gradient is `seed`. */
GB_API(gb_status, gb_backward_from, gb_tensor *y, gb_tensor *seed, gb_backward_options options);

GB_API(bool, gb_has_grad, gb_tensor *param);
/* Shares the memory of the gradient that is stored now; a later pass stores a new one. If there is
 * none, an error says why. */
GB_API(gb_tensor *, gb_grad, gb_tensor *param);
GB_API(void, gb_zero_grad, gb_tensor *param); /* afterwards it has no gradient */

/* dy/dx of a one-element y, for a parameter x or anything computed from one. It stores and frees
 * nothing, and the result is differentiable in turn. It fails if y does not depend on x. */
GB_API(gb_tensor *, gb_derivative, gb_tensor *y, gb_tensor *x);
/* The same for several inputs in one pass. `out` receives xs.count results, or NULLs. */
GB_API(gb_status, gb_derivatives, gb_tensor *y, gb_list xs, gb_tensor **out);

/* Writes the graph behind x as Graphviz source. In a large one, a loop's nodes share a box. */
GB_API(gb_status, gb_write_graph, FILE *out, gb_tensor *x);

/* Whether this thread's ops record a graph. The setter returns the earlier state. */
GB_API(bool, gb_set_grad_enabled, bool enabled);
GB_EXPORT bool gb_is_grad_enabled(void);
/* As a statement, GB_NO_GRAD_GUARD; stops recording until the enclosing block is left. */
#define GB_NO_GRAD_GUARD GB_GUARD_HERE(gb_no_grad_guard, gb_set_grad_enabled(false))

/* ---- Callbacks ----
 * Each runs in a scope of its own, and fails by returning NULL or a status: that of a call it made,
 * or gb_fail()'s. The outer call then fails with GB_ERR_CALLBACK and keeps that error as its cause.
 * Gradients going in and out are copies, and must have the shape and type of their tensor. */

/* The hook gets x's whole gradient, in each pass that has one for it, and returns the gradient to
 * use. The result is an id for gb_unhook(), or 0 on failure. */
GB_API(uint64_t, gb_hook, gb_tensor *x, gb_tensor *(*hook)(gb_tensor *grad, void *user), void *user);
GB_API(gb_status, gb_unhook, gb_tensor *x, uint64_t id);

typedef struct gb_context
    gb_context; /* one application of a function, during one of its callbacks */
typedef struct {
  const char *name; /* "round_through" makes RoundThroughGradNode */
  gb_tensor *(*forward)(gb_context *context, gb_list inputs);
  /* `input_grads` has one entry per input, prefilled with GB_NONE. */
  gb_status (*backward)(gb_context *context, gb_tensor *grad, gb_tensor **input_grads);
  /* Optional. Runs once for each gb_apply(), failed ones too, when `user` is no longer needed. */
  void (*free_user)(void *user);
  /* Set this unless backward is written wholly in gradblame's ops on saved tensors. A second
   * derivative through the function is then an error, and not silently wrong. */
  bool first_order_only;
} gb_function;
/* The struct is copied. Inputs may be GB_NONE. */
GB_API(gb_tensor *, gb_apply, const gb_function *function, gb_list inputs, void *user);
GB_EXPORT void *gb_context_user(gb_context *context);
/* In forward. The value is version-checked, like one that a built-in op saves. */
GB_API(gb_status, gb_save, gb_context *context, gb_tensor *x);
GB_API(gb_tensor *, gb_saved, gb_context *context, size_t index); /* in backward */

/* Runs the block but keeps only its inputs, and runs it again, with the same random numbers, when
 * backward needs its values. `user`, and any tensor that the block finds by itself, such as a
 * parameter, must last until then. A second run that differs from the first is an error. */
GB_API(gb_tensor *, gb_checkpoint, gb_tensor *(*block)(gb_list inputs, void *user), gb_list inputs, void *user);

/* Checks the function's gradients against finite differences, with a random incoming gradient. The
 * function gets f64 copies of the float inputs, so pass it all its float tensors. The inputs that
 * need a gradient are checked (all, if none does): up to 256 elements of each, and then a random
 * direction. A mismatch is GB_ERR_BAD_GRADIENT, and names the custom function that is wrong. */
GB_API(gb_status, gb_gradcheck, gb_tensor *(*function)(gb_list inputs, void *user), gb_list inputs, void *user);

/* ---- Optimisers ----
 * An optimiser copies its list, keeps its parameters alive, and skips those with no gradient. */

typedef struct {
  double momentum, weight_decay;
} gb_sgd_options;
GB_API(gb_optim *, gb_sgd, gb_list params, double learning_rate);
GB_API(gb_optim *, gb_sgd_with, gb_list params, double learning_rate, gb_sgd_options options);

typedef struct {
  double beta1, beta2, eps, weight_decay;
} gb_adamw_options;
#define GB_ADAMW_DEFAULTS GB_VALUE(gb_adamw_options, 0.9, 0.999, 1e-8, 0.01)
GB_API(gb_optim *, gb_adamw, gb_list params, double learning_rate);
GB_API(gb_optim *, gb_adamw_with, gb_list params, double learning_rate, gb_adamw_options options);

/* A step that would write NaN or Inf anywhere fails, and changes nothing. */
GB_API(gb_status, gb_optim_step, gb_optim *optim);
GB_API(void, gb_optim_zero_grad, gb_optim *optim);
GB_API(gb_status, gb_optim_set_learning_rate, gb_optim *optim, double rate);
GB_API(double, gb_optim_learning_rate, gb_optim *optim); /* NaN on failure */
GB_API(int64_t, gb_optim_steps, gb_optim *optim);        /* that succeeded; -1 on failure */
GB_EXPORT void gb_optim_free(gb_optim *optim);           /* NULL is ignored */

/* Scales the stored gradients so that their joint 2-norm is at most max_norm, which may be
 * INFINITY. Returns the norm that they had. If one holds NaN or Inf, or on any other failure, it
 * changes nothing and returns NaN. */
GB_API(double, gb_clip_grad_norm, gb_list params, double max_norm);

/* Backward passes, clipping and optimisers leave a frozen parameter out. A graph that was recorded
 * while it was frozen has no path to it. */
GB_API(gb_status, gb_freeze, gb_tensor *param, bool frozen);

/* ---- Parameter sets ----
 * A set names parameters, and buffers, which are saved with them but not trained. It keeps them
 * alive: the handles and names that it gives out last until it is freed, whatever scopes close. Any
 * number of threads may read a set that none is changing. */

GB_API(gb_params *, gb_params_new, const char *name); /* reports use the name */
GB_EXPORT void gb_params_free(gb_params *params);     /* NULL is ignored */

/* Adds and returns x if that is a parameter, or else gb_param(name, x). A name is UTF-8 of up to
 * 4,096 bytes, new to the set, not "__metadata__", and does not start with "gradblame.". */
GB_API(gb_tensor *, gb_params_add, gb_params *params, const char *name, gb_tensor *x);
/* Adds and returns a copy of x's values, of any type. */
GB_API(gb_tensor *, gb_params_add_buffer, gb_params *params, const char *name, gb_tensor *x);

GB_API(gb_tensor *, gb_params_get, gb_params *params, const char *name);
GB_API(bool, gb_params_has, gb_params *params, const char *name);
/* These two cover parameters and buffers, in the order added. The count is -1 on failure. */
GB_API(int64_t, gb_params_count, gb_params *params);
GB_API(const char *, gb_params_name, gb_params *params, int64_t index);
/* Each parameter once, and no buffers. It lasts until the set is added to. */
GB_API(gb_list, gb_params_list, gb_params *params);

/* UTF-8 text that is saved with the set. Keys follow the rules for names. A key that is not there
 * gives NULL and no error. A value lasts until it is replaced. */
GB_API(gb_status, gb_params_set_metadata, gb_params *params, const char *key, const char *value);
GB_API(const char *, gb_params_metadata, gb_params *params, const char *key);

/* ---- Files ----
 * All are safetensors. A save that fails or is killed leaves the previous file whole, and a load
 * that fails changes nothing. */

GB_API(gb_status, gb_params_save, gb_params *params, const char *path);
/* A new set, named by its path. Floats become parameters, F16 and BF16 as f32. Integers, as i64,
 * and bools become buffers. */
GB_API(gb_params *, gb_params_load, const char *path);

/* Overwrites a set's values with the file's. Shapes must match; f32 and f64 convert. */
typedef struct {
  bool allow_missing; /* the file may lack names that the set has */
  bool allow_extra;   /* the file may have names that the set lacks */
} gb_load_options;
GB_API(gb_status, gb_params_load_into, gb_params *params, const char *path);
GB_API(gb_status, gb_params_load_into_with, gb_params *params, const char *path,
       gb_load_options options);

/* A run is a set with its metadata, the state, step counts and learning rates of `count` optimisers
 * of its parameters, and this thread's random state. To resume, build the set and the optimisers as
 * before and load into them. The functions above read a run's file as just its set. */
GB_API(gb_status, gb_run_save, gb_params *params, gb_optim *const *optims, int count,
       const char *path);
GB_API(gb_status, gb_run_load, gb_params *params, gb_optim *const *optims, int count,
       const char *path);

#ifdef __cplusplus
}
#endif

#include "gradblame_sites.h"

#include "gradblame_host.h"

#endif
