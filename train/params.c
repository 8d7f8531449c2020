#include "train/params.h"

#include "autograd/leaf.h"
#include "train/nearest.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

bool json_succeeded(int status) {
  return status == 0 || FAIL(GB_ERR_OUT_OF_MEMORY, "there is no memory left for a set's names.");
}

bool is_reserved(const char *name) {
  return strncmp(name, RESERVED_PREFIX, strlen(RESERVED_PREFIX)) == 0;
}

bool check_params(const gb_params *params) {
  if (!params) error_null_argument("the parameter set");
  return params;
}

static bool check_given(const char *text, const char *what) {
  if (!text) error_null_argument(what);
  return text;
}

gb_params *params_new(const char *name) {
  if (!check_given(name, "the name")) return NULL;
  size_t name_size = strlen(name) + 1;
  gb_params *params = malloc(sizeof *params + name_size);
  if (!params) return FAIL_NO_MEMORY(sizeof *params + name_size);
  *params = (gb_params){current_stack(), .by_name = json_object(), .by_tensor = json_object(),
                        .metadata = json_object()};
  memcpy(params->name, name, name_size);
  if (json_succeeded(!params->by_name || !params->by_tensor || !params->metadata)) return params;
  params_free(params);
  return NULL;
}
PUBLIC(gb_params *, params_new, TAKES(const char *name), params_new(name))

void params_free(gb_params *params) {
  if (!params) return;
  FOR_MEMBERS (member, params) tensor_unhold(member->tensor);
  VECTOR_FREE(params->members);
  VECTOR_FREE(params->parameters);
  json_decref(params->by_name);
  json_decref(params->by_tensor);
  json_decref(params->metadata);
  free(params);
}

void gb_params_free(gb_params *params) {
  ENTER("params_free", NULL);
  params_free(params);
}

enum { TENSOR_KEY_SIZE = 16 };
static const char *format_key(char *buffer, const Tensor *x) {
  snprintf(buffer, TENSOR_KEY_SIZE, "%" PRIx32, x->slot);
  return buffer;
}
#define TENSOR_KEY(x) format_key((char[TENSOR_KEY_SIZE]){0}, x)

static Member *member_at(const gb_params *params, const json_t *index) {
  return index ? &params->members.items[json_integer_value(index)] : NULL;
}

Member *params_find(const gb_params *params, const char *name) {
  return member_at(params, json_object_get(params->by_name, name));
}

Member *params_find_tensor(const gb_params *params, const Tensor *x) {
  return member_at(params, json_object_get(params->by_tensor, TENSOR_KEY(x)));
}

Member *params_require(const gb_params *params, const char *name) {
  Member *found = params_find(params, name);
  if (found) return found;
  Nearest nearest = {name};
  FOR_MEMBERS (member, params)
    if (is_reserved(member->name) == is_reserved(name)) nearest_offer(&nearest, member->name);
  gb_error *error =
      nearest.best
          ? REJECT(GB_ERR_NAME, "\"%.200s\" has no \"%.180s\". The nearest name is \"%.180s\".",
                   params->name, name, nearest.best)
          : REJECT(GB_ERR_NAME, "\"%.200s\" has no \"%.180s\": it is empty.", params->name, name);
  if (params->made && params->made != error->caller) {
    error_add_site(error, "call", NULL, error->caller, "The failing call is");
    error_add_site(error, "operand", NULL, params->made, "The set was made");
  }
  return NULL;
}

Tensor *params_insert(gb_params *params, const char *name, Tensor *x) {
  if (!x || !VECTOR_RESERVE(params->members, 1) || !VECTOR_RESERVE(params->parameters, 1))
    return NULL;
  json_int_t index = (json_int_t)params->members.count;
  bool new_parameter = leaf_of_node(x->node) && !params_find_tensor(params, x);
  if (!json_succeeded(json_object_set_new(params->by_name, name, json_integer(index)) ||
                      (new_parameter && json_object_set_new(params->by_tensor, TENSOR_KEY(x),
                                                            json_integer(index))))) {
    json_object_del(params->by_name, name);
    return NULL;
  }
  gb_tensor *handle = handle_of(x);
  tensor_share(x);
  tensor_hold(x);
  if (new_parameter) params->parameters.items[params->parameters.count++] = handle;
  params->members.items[params->members.count++] =
      (Member){json_object_iter_key(json_object_iter_at(params->by_name, name)), x};
  return x;
}

static bool check_utf8(const char *text, const char *what) {
  json_error_t problem;
  json_t *string = json_pack_ex(&problem, 0, "s", text);
  bool valid = string;
  json_decref(string);
  if (valid || json_error_code(&problem) != json_error_invalid_utf8) return json_succeeded(!valid);
  return FAIL(GB_ERR_ARGUMENT, "%s \"%.200s\" is not UTF-8, which a file needs.", what, text);
}

static bool check_name(const char *name) {
  if (!check_given(name, "the name")) return false;
  if (strnlen(name, MAX_MEMBER_NAME_BYTES + 1) > MAX_MEMBER_NAME_BYTES)
    return FAIL(GB_ERR_ARGUMENT, "the name is past the limit of %d bytes.", MAX_MEMBER_NAME_BYTES);
  if (is_reserved(name) || strcmp(name, METADATA_KEY) == 0)
    return FAIL(GB_ERR_ARGUMENT, "the name \"%.200s\" is reserved for the file format.", name);
  return check_utf8(name, "the name");
}

static gb_tensor *add(gb_params *params, const char *name, Tensor *x, bool as_buffer) {
  if (!x || !check_params(params) || !check_name(name)) return NULL;
  const Member *taken = params_find(params, name);
  if (taken) {
    blame_operand(REJECT(GB_ERR_NAME, "\"%.200s\" already has a \"%.200s\".", params->name, name),
                  taken->tensor, "earlier one");
    return NULL;
  }
  if (as_buffer)
    x = op_clone(tensor_alias(x));
  else if (!leaf_of_node(x->node))
    x = param_new(name, x);
  return params_insert(params, name, x) ? handle_of(x) : NULL;
}
PUBLIC(gb_tensor *, params_add, TAKES(gb_params *params, const char *name, gb_tensor *x),
       IN_SCOPE(add(params, name, arg(x), false)))
PUBLIC(gb_tensor *, params_add_buffer, TAKES(gb_params *params, const char *name, gb_tensor *x),
       IN_SCOPE(add(params, name, arg(x), true)))

static bool check_lookup(const gb_params *params, const char *name) {
  return check_params(params) && check_given(name, "the name");
}

static gb_tensor *get(const gb_params *params, const char *name) {
  const Member *member = check_lookup(params, name) ? params_require(params, name) : NULL;
  return member ? handle_of(member->tensor) : NULL;
}
PUBLIC(gb_tensor *, params_get, TAKES(gb_params *params, const char *name), get(params, name))
PUBLIC(bool, params_has, TAKES(gb_params *params, const char *name),
       check_lookup(params, name) && params_find(params, name))
PUBLIC(int64_t, params_count, TAKES(gb_params *params),
       check_params(params) ? (int64_t)params->members.count : -1)

static const char *name_at(const gb_params *params, int64_t index) {
  if (!check_params(params)) return NULL;
  if (index >= 0 && (size_t)index < params->members.count) return params->members.items[index].name;
  return FAIL(GB_ERR_INDEX, "index %" PRId64 " is out of range for the %zu names of \"%.200s\".",
              index, params->members.count, params->name);
}
PUBLIC(const char *, params_name, TAKES(gb_params *params, int64_t index), name_at(params, index))

static gb_list list(const gb_params *params) {
  static gb_tensor *const failed = NULL; /* passes the failure on to whatever takes the list */
  if (!check_params(params)) return gb_list_of(&failed, 1);
  return gb_list_of(params->parameters.items, params->parameters.count);
}
PUBLIC(gb_list, params_list, TAKES(gb_params *params), list(params))

static bool set_metadata(gb_params *params, const char *key, const char *value) {
  return check_params(params) && check_name(key) && check_given(value, "the value") &&
         check_utf8(value, "the value") &&
         json_succeeded(json_object_set_new(params->metadata, key, json_string(value)));
}
PUBLIC_STATUS(params_set_metadata, TAKES(gb_params *params, const char *key, const char *value),
              set_metadata(params, key, value))
PUBLIC(const char *, params_metadata, TAKES(gb_params *params, const char *key),
       check_lookup(params, key) ? json_string_value(json_object_get(params->metadata, key)) : NULL)
