/* Replaces a file all at once: a crash or a full disk leaves the old contents or the new. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

/* `write` returns false with errno set. A symbolic link is followed, and an existing file's
 * permissions are kept. */
bool replace_file(const char *path, bool (*write)(FILE *out, const void *context),
                  const void *context);
