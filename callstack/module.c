#include "callstack/module.h"

#include "callstack/intern.h"
#include "callstack/thread.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>

enum { PAGE_BYTES = 4096 };

typedef struct {
  Address *addresses;
  int count;
  Plugins *plugins;
  bool past_loader; /* dlopen() appends to the list, so all before the loader came at start-up */
} Search;

static const char *find_build_id(const struct dl_phdr_info *info, size_t *size) {
  for (int i = 0; i < info->dlpi_phnum; i++) {
    const ElfW(Phdr) *segment = &info->dlpi_phdr[i];
    if (segment->p_type != PT_NOTE) continue;
    const char *notes = (const char *)(info->dlpi_addr + segment->p_vaddr);
    for (const char *end = notes + segment->p_memsz; notes + sizeof(ElfW(Nhdr)) <= end;) {
      const ElfW(Nhdr) *note = (const void *)notes;
      const char *content = (const char *)(note + 1) + divide_up(note->n_namesz, 4) * 4;
      if (note->n_type == NT_GNU_BUILD_ID && note->n_namesz == sizeof "GNU" &&
          note->n_descsz <= MAX_BUILD_ID) {
        *size = note->n_descsz;
        return content;
      }
      notes = content + divide_up(note->n_descsz, 4) * 4;
    }
  }
  return NULL;
}

static void add_plugin(Plugins *plugins, void *code, const char *build_id, size_t size) {
  struct dl_find_object found;
  Plugin plugin = {code, .build_id = build_id};
  if (plugins->count == MAX_PLUGINS || !build_id || size < sizeof plugin.build_id_head ||
      _dl_find_object(code, &found) != 0 ||
      (uintptr_t)build_id + size - (uintptr_t)found.dlfo_map_start > PAGE_BYTES) {
    plugins->incomplete = true;
    return;
  }
  plugin.start = found.dlfo_map_start;
  memcpy(&plugin.build_id_head, build_id, sizeof plugin.build_id_head);
  plugins->items[plugins->count++] = plugin;
}

bool plugins_are_loaded(const Plugin *plugins, int count) {
  for (const Plugin *plugin = plugins; plugin < plugins + count; plugin++) {
    struct dl_find_object found;
    if (_dl_find_object(plugin->code, &found) != 0 || found.dlfo_map_start != plugin->start ||
        memcmp(plugin->build_id, &plugin->build_id_head, sizeof plugin->build_id_head) != 0)
      return false;
  }
  return true;
}

static const Module *intern_module(Search *search, const struct dl_phdr_info *info, void *code) {
  Module module;
  memset(&module, 0, sizeof module); /* it is interned by its bytes, padding included */
  module.is_program = !*info->dlpi_name;
  const char *name = module.is_program ? PROGRAM_FILE : info->dlpi_name;
  char path[PATH_MAX];
  if (realpath(name, path))
    module.path = intern_text(path);
  else
    module.path = intern_text(module.is_program ? program_invocation_name : name);

  struct stat file;
  const char *build_id = find_build_id(info, &module.build_id_size);
  if (build_id)
    memcpy(module.build_id, build_id, module.build_id_size);
  else if (stat(name, &file) == 0)
    module.modified = modified_time(&file);
  if (search->past_loader) add_plugin(search->plugins, code, build_id, module.build_id_size);
  return module.path ? interned(intern(&module, sizeof module)) : NULL;
}

static bool module_holds(const struct dl_phdr_info *info, uintptr_t address) {
  for (int i = 0; i < info->dlpi_phnum; i++) {
    const ElfW(Phdr) *segment = &info->dlpi_phdr[i];
    if (segment->p_type == PT_LOAD &&
        address - info->dlpi_addr - segment->p_vaddr < segment->p_memsz)
      return true;
  }
  return false;
}

static int claim_addresses(struct dl_phdr_info *info, size_t info_size, void *data) {
  (void)info_size;
  Search *search = data;
  const Module *module = NULL;
  for (int i = 0; i < search->count; i++) {
    Address *address = &search->addresses[i];
    if (address->module || !module_holds(info, address->offset)) continue;
    if (!module) module = intern_module(search, info, (void *)address->offset);
    if (!module) return 1;
    address->module = module;
    address->offset -= info->dlpi_addr;
  }
  search->past_loader |= info->dlpi_addr == _r_debug.r_ldbase;
  return 0;
}

bool module_locate(Address *addresses, int count, Plugins *plugins) {
  plugins->count = 0;
  plugins->incomplete = false;
  lock(LOCK_MODULES); /* a fork() in the meantime would leave the loader locked in the child */
  bool located = dl_iterate_phdr(claim_addresses, &(Search){addresses, count, plugins}) == 0;
  unlock(LOCK_MODULES);
  return located;
}
