/* The executables and shared libraries that addresses lie in. */
#pragma once

#include "callstack/base.h"

#include <sys/stat.h>

enum { MAX_BUILD_ID = 32, MAX_PLUGINS = 16 };

/* Described so that it can still be read after dlclose(). */
typedef struct {
  const char *path;
  bool is_program;
  int64_t modified; /* this identifies the file if it has no build id, and is 0 otherwise */
  size_t build_id_size;
  unsigned char build_id[MAX_BUILD_ID];
} Module;

typedef struct {
  const Module *module; /* NULL for generated code */
  uintptr_t offset;     /* of the call instruction, as addr2line takes it */
  bool in_library;
} Address;

static inline bool same_address(Address a, Address b) {
  return a.module == b.module && a.offset == b.offset;
}

/* A library that dlclose() could remove, leaving its addresses to another. */
typedef struct {
  void *code;
  const void *start;
  const void *build_id; /* where it is mapped, which is in the first page */
  uint64_t build_id_head;
} Plugin;

typedef struct {
  int count;
  bool incomplete; /* one of them could not be told from its successor */
  Plugin items[MAX_PLUGINS];
} Plugins;

/* Makes each absolute address relative to its module. False if memory ran out. */
bool module_locate(Address *addresses, int count, Plugins *plugins);

/* Takes no lock. */
bool plugins_are_loaded(const Plugin *plugins, int count);

/* This stays the running program when a build replaces its file. */
#define PROGRAM_FILE "/proc/self/exe"

static inline int64_t modified_time(const struct stat *file) {
  return (int64_t)((uint64_t)file->st_mtim.tv_sec * 1000000000 + (uint64_t)file->st_mtim.tv_nsec);
}
