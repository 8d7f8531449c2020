#include "train/atomic_file.h"

#include "callstack/error.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
  char target[PATH_MAX], folder[PATH_MAX], partial[PATH_MAX + 64];
  bool exists;
  struct stat old;
} Paths;

/* These return false, or -1, with errno set. */

static bool find_paths(const char *path, Paths *paths) {
  paths->exists = stat(path, &paths->old) == 0;
  if (paths->exists ? !realpath(path, paths->target) : errno != ENOENT) return false;
  if (!paths->exists) snprintf(paths->target, PATH_MAX, "%s", path);
  char scratch[PATH_MAX];
  snprintf(paths->folder, PATH_MAX, "%s", dirname(memcpy(scratch, paths->target, PATH_MAX)));
  uint64_t unique;
  if (getrandom(&unique, sizeof unique, 0) < 0) return false;
  snprintf(paths->partial, sizeof paths->partial, "%s/gradblame-%016" PRIx64 ".partial",
           paths->folder, unique);
  return true;
}

static int create_partial(const Paths *paths) {
  /* A rename would get round the old file's write protection. */
  if (paths->exists && faccessat(AT_FDCWD, paths->target, W_OK, AT_EACCESS) != 0) return -1;
  return open(paths->partial, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, paths->exists ? 0600 : 0666);
}

/* Only root may give a file away, but its owner may choose any group that they are in. */
static bool copy_permissions(int fd, const struct stat *old) {
  bool same_group = fchown(fd, old->st_uid, old->st_gid) == 0 || fchown(fd, -1, old->st_gid) == 0;
  return fchmod(fd, old->st_mode & (same_group ? 0777 : 0707)) == 0;
}

/* Makes the rename last. Not every file system can, and either file is whole, so this cannot fail.
 */
static void sync_folder(const char *folder) {
  int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (fd < 0) return;
  fsync(fd);
  close(fd);
}

static bool fail(const char *path, const char *why) {
  return FAIL(GB_ERR_FILE, "could not write \"%.300s\": %s. Nothing was changed.", path, why);
}

static bool fail_with(const char *path, int problem) {
  if (problem != ENOMEM) return fail(path, strerror(problem));
  return FAIL(GB_ERR_OUT_OF_MEMORY, "there is no memory left to write \"%.300s\".", path);
}

bool replace_file(const char *path, bool (*write)(FILE *out, const void *context),
                  const void *context) {
  Paths paths;
  if (!find_paths(path, &paths)) return fail_with(path, errno);
  if (paths.exists && !S_ISREG(paths.old.st_mode))
    return fail(path, S_ISDIR(paths.old.st_mode) ? "it is a folder" : "it is not a regular file");
  int fd = create_partial(&paths);
  if (fd < 0)
    return errno == ENOENT ? fail(path, "its folder does not exist") : fail_with(path, errno);

  FILE *out = fdopen(fd, "w");
  bool written = out && (!paths.exists || copy_permissions(fd, &paths.old)) &&
                 write(out, context) && fflush(out) == 0 && fsync(fd) == 0;
  int problem = written ? 0 : errno;
  if ((out ? fclose(out) : close(fd)) != 0 && !problem) problem = errno;
  if (!problem && rename(paths.partial, paths.target) != 0) problem = errno;
  if (problem) {
    unlink(paths.partial);
    return fail_with(path, problem);
  }
  sync_folder(paths.folder);
  return true;
}
