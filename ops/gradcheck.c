/* Compares backward with central differences of sum(f(x) r), in f64, for a random r. If they
 * disagree, each custom function in f is checked by itself, to find the one at fault. */
#include "autograd/blame.h"
#include "autograd/callback.h"
#include "autograd/derivative.h"
#include "autograd/function.h"
#include "autograd/leaf.h"
#include "ops/ops.h"
#include "tensor/random.h"

enum { MAX_ELEMENTS_CHECKED = 256 }; /* of each input, one by one; and then all, in one direction */

typedef struct {
  Block block;
  void *user;
  TensorList inputs; /* copies, in f64 */
  RandomState random;
  Tensor *weights; /* r */
  double step, tolerance;
} Check;

typedef struct {
  int input;       /* -1 if all agree */
  int64_t element; /* -1 for the random direction */
  double analytic, numeric;
} Mismatch;

/* The numbers come from a stream of their own, and leave the user's alone. */
static Tensor *private_normal(const gb_shape *shape, uint64_t stream) {
  RandomState users = *random_state();
  *random_state() = (RandomState){~stream, 0};
  Tensor *numbers = tensor_random(GB_F64, shape, true);
  *random_state() = users;
  return numbers;
}

static Tensor *objective(Check *check) {
  *random_state() = check->random;
  Tensor *y =
      call_block(check->block, check->inputs, check->user, false, "the function being checked");
  if (!y || !require_float(y, "function's result")) return NULL;
  if (!check->weights) {
    check->weights = private_normal(&y->shape, 0);
    check->step = y->dtype == GB_F64 ? 1e-6 : 2e-3;
    check->tolerance = y->dtype == GB_F64 ? 1e-5 : 2e-2;
  }
  Tensor *terms = op_mul(op_cast(y, GB_F64), check->weights);
  return op_sum(terms, all_dims(terms));
}

static bool shifted_objective(Check *check, int input, Tensor *direction, double step,
                              double *value) {
  Tensor *x = check->inputs.items[input];
  check->inputs.items[input] =
      param_new("input", op_add(tensor_alias(x), op_scale(direction, step)));
  const Tensor *total = check->inputs.items[input] ? objective(check) : NULL;
  check->inputs.items[input] = x;
  if (total) *value = *(double *)total->data;
  return total;
}

static bool compare(Check *check, int input, Tensor *grad, int64_t element, Mismatch *mismatch) {
  Tensor *direction = element < 0 ? private_normal(&grad->shape, (uint64_t)input + 1)
                                  : tensor_zeros(GB_F64, &grad->shape);
  if (!direction) return false;
  if (element >= 0) ((double *)direction->data)[element] = direction->storage->bound = 1;
  Tensor *along = op_sum(op_mul(grad, direction), all_dims(grad));
  double above, below;
  if (!along || !shifted_objective(check, input, direction, check->step, &above) ||
      !shifted_objective(check, input, direction, -check->step, &below))
    return false;
  double analytic = *(double *)along->data, numeric = (above - below) / (2 * check->step);
  double rounding = 1e-14 * fabs(above) / check->step;
  if (!(fabs(analytic - numeric) <= check->tolerance * (0.01 + fabs(numeric)) + rounding))
    *mismatch = (Mismatch){input, element, analytic, numeric};
  return true;
}

/* Those that need a gradient are checked; if none does, all floats are. */
static bool copy_inputs(Check *check, TensorList inputs) {
  bool any_tracked = false, any_checked = false;
  for (int i = 0; i < inputs.count; i++) any_tracked |= requires_grad(inputs.items[i]);
  check->inputs = (TensorList){inputs.count, scoped_pointers(inputs.count)};
  for (int i = 0; check->inputs.items && i < inputs.count; i++) {
    Tensor *x = inputs.items[i];
    if (x != ABSENT && is_float(x->dtype)) {
      bool checked = requires_grad(x) || !any_tracked;
      x = op_cast(tensor_alias(x), GB_F64);
      if (checked) x = param_new("input", x);
      any_checked |= checked;
    }
    if (!(check->inputs.items[i] = x)) return false;
  }
  return check->inputs.items &&
         (any_checked || FAIL(GB_ERR_ARGUMENT, "there is no float input to check."));
}

static bool find_mismatch(Check *check, TensorList inputs, Mismatch *mismatch) {
  mismatch->input = -1;
  Tensor *total = copy_inputs(check, inputs) ? objective(check) : NULL;
  for (int i = 0; total && i < inputs.count && mismatch->input < 0; i++) {
    Tensor *x = check->inputs.items[i], *grad;
    if (!requires_grad(x)) continue;
    grad_state.no_grad = true;
    bool derived = derivatives(total, (TensorList){1, &x}, true, &grad);
    grad_state.no_grad = false;
    if (!derived) return false;
    int64_t stride = divide_up(x->numel, MAX_ELEMENTS_CHECKED);
    for (int64_t element = 0; element < x->numel && mismatch->input < 0; element += stride)
      if (!IN_SCOPE(compare(check, i, grad, element, mismatch))) return false;
    if (stride > 1 && mismatch->input < 0 && !compare(check, i, grad, -1, mismatch)) return false;
  }
  return total;
}

typedef struct {
  Auditor auditor;
  gb_function function; /* the one being checked by itself */
  void *user;
  char culprit[NAME_SIZE];
  StackId stack;
  int input;
} Search;

static gb_tensor *apply_alone(gb_list inputs, void *user) {
  const Search *search = user;
  return gb_apply(&search->function, inputs, search->user);
}

static void audit(Auditor *auditor, const gb_function *function, TensorList inputs, void *user) {
  Search *search = (Search *)auditor;
  bool tracked = false;
  for (int i = 0; i < inputs.count; i++) tracked |= requires_grad(inputs.items[i]);
  if (*search->culprit || !tracked || grad_state.no_grad) return;
  search->function = *function;
  search->function.free_user = NULL;
  search->user = user;
  Check check = {apply_alone, search, .random = *random_state()};
  Mismatch mismatch;
  function_auditor = NULL;
  if (IN_SCOPE(find_mismatch(&check, inputs, &mismatch)) && mismatch.input >= 0) {
    snprintf(search->culprit, NAME_SIZE, "%s", function->name);
    search->stack = current_stack();
    search->input = mismatch.input;
  }
  function_auditor = auditor;
  *random_state() = check.random;
}

static bool report(Check *check, const Tensor *x, Mismatch mismatch) {
  Search search = {{audit}};
  Auditor *outer = function_auditor;
  function_auditor = &search.auditor;
  objective(check);
  function_auditor = outer;

  int64_t index[MAX_RANK] = {0};
  index_at(&x->shape, mismatch.element, index);
  const Leaf *leaf = leaf_of_node(x->node);
  gb_error *error =
      REJECT(GB_ERR_BAD_GRADIENT,
             "for input %d%s%.200s%s, %s%s, backward gives %.6g, but finite differences give %.6g.",
             mismatch.input, leaf ? " (\"" : "", leaf ? leaf->name : "", leaf ? "\")" : "",
             mismatch.element < 0 ? "along a random direction" : "at ",
             mismatch.element < 0 ? "" : INDEX_TEXT(index, x->shape.rank), mismatch.analytic,
             mismatch.numeric);
  if (!*search.culprit) {
    error_set_reason(error, "unknown: no custom function is wrong by itself.");
    error_set_hint(error, "a hook, a gb_detach(), a value read into C, or a kink such as relu's at "
                          "0 also makes the two differ.");
    return false;
  }
  error_set_reason(error, "the backward of \"%s\" is wrong for its input %d.", search.culprit,
                   search.input);
  error_add_site(error, "cause", search.culprit, search.stack, "It was applied");
  blame_node_named(error_of_this_call(), search.culprit, search.stack, NULL);
  error_set_hint(error, "each input's gradient is the incoming gradient times the derivative.");
  return false;
}

static bool gradcheck(Block block, TensorList inputs, void *user) {
  if (!inputs.items) return false;
  if (!block) return FAIL(GB_ERR_ARGUMENT, "the function is NULL.");
  Check check = {block, user, .random = *random_state()};
  Mismatch mismatch;
  bool was_enabled = !grad_state.no_grad;
  grad_state.no_grad = false;
  bool agrees = find_mismatch(&check, inputs, &mismatch) &&
                (mismatch.input < 0 || report(&check, inputs.items[mismatch.input], mismatch));
  grad_state.no_grad = !was_enabled;
  *random_state() = check.random;
  return agrees;
}

PUBLIC_STATUS(gradcheck, TAKES(gb_tensor *(*function)(gb_list, void *), gb_list inputs, void *user),
              gradcheck(function, optional_list_arg(inputs), user))
