#pragma once

#include <jansson.h>

/* For free(); NULL if `json` is, or if memory ran out. */
char *json_text(const json_t *json, size_t flags);
