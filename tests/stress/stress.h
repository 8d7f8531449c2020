/* What the stress tests share. cmocka's assertions work only on its own thread and in its own
 * process; elsewhere REQUIRE does the job. */
#pragma once

#include "support.h"

#include <pthread.h>

#define REQUIRE(condition) ((condition) ? (void)0 : violated(#condition, __FILE__, __LINE__))
_Noreturn void violated(const char *condition, const char *file, int line);

/* These threads have a stack of 512 KB. */
typedef void (*Job)(void *context);
pthread_t start_thread(Job job, void *context);
void in_thread(Job job, void *context);

/* The same, and all the memory that the job took must be gone when its thread is. */
void in_clean_thread(Job job, void *context);

/* True if the job ran to its end in a child process, and a sanitizer found no leak there. */
bool in_child(Job job, void *context);

gb_status last_kind(void);
gb_status root_kind(void); /* of the innermost cause */
bool report_has(const char *text);
bool is_json(const char *text);

gb_tensor *pass_gradient_on(gb_tensor *grad, void *user);
extern const gb_function square_function;
