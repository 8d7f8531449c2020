/* Parameter sets. One also holds a file's contents on their way to or from the disk. */
#pragma once

#include "autograd/api.h"

#include <jansson.h>

#define METADATA_KEY "__metadata__"
#define RESERVED_PREFIX "gradblame." /* of the names and keys that a run adds to a set's */
enum { MAX_MEMBER_NAME_BYTES = 4096 };

typedef struct {
  const char *name; /* belongs to by_name */
  Tensor *tensor;   /* held; contiguous, and alone in its storage */
  bool claimed;     /* in a file that is being loaded: something has asked for it */
} Member;

struct gb_params {
  StackId made;
  VECTOR(Member) members;
  VECTOR(gb_tensor *) parameters;
  /* To an index of `members`. Jansson seeds its hash, so no file's names can be made to collide. */
  json_t *by_name, *by_tensor;
  json_t *metadata;
  char name[];
};

#define FOR_MEMBERS(member, params)              \
  for (Member *member = (params)->members.items; \
       member && member < (params)->members.items + (params)->members.count; member++)

gb_params *params_new(const char *name);
void params_free(gb_params *params);
bool check_params(const gb_params *params);
bool is_reserved(const char *name);

/* Holds x under a name that is not there yet. Passes a NULL on. */
Tensor *params_insert(gb_params *params, const char *name, Tensor *x);

/* NULL if there is none; only params_require() makes that an error. */
Member *params_find(const gb_params *params, const char *name);
Member *params_require(const gb_params *params, const char *name);
Member *params_find_tensor(const gb_params *params, const Tensor *x);

/* Takes what a Jansson function returned, which given valid text fails only for want of memory. */
bool json_succeeded(int status);

static inline void params_end(gb_params **params) { params_free(*params); }
#define FREED_AT_EXIT __attribute__((cleanup(params_end)))
