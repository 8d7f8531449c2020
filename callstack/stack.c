#include "callstack/stack.h"

#include "callstack/intern.h"

#include <limits.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>

/* Records are interned by their bytes, so each starts zeroed, padding included. */
typedef union {
  Stack stack;
  char bytes[sizeof(Stack) + MAX_STACK_DEPTH * sizeof(Address)];
} StackBuffer;

static size_t stack_size(const Stack *stack) {
  return sizeof(Stack) + (size_t)stack->depth * sizeof(Address);
}

static void read_build_id(Module *module, const char *notes, size_t size) {
  const char *end = notes + size;
  while (notes + sizeof(ElfW(Nhdr)) <= end) {
    const ElfW(Nhdr) *note = (const void *)notes;
    const char *content = (const char *)(note + 1) + divide_up(note->n_namesz, 4) * 4;
    if (note->n_type == NT_GNU_BUILD_ID && note->n_descsz <= MAX_BUILD_ID) {
      module->build_id_size = note->n_descsz;
      memcpy(module->build_id, content, note->n_descsz);
    }
    notes = content + divide_up(note->n_descsz, 4) * 4;
  }
}

static const Module *intern_module(const struct dl_phdr_info *info) {
  char path[PATH_MAX];
  const char *name = *info->dlpi_name ? info->dlpi_name : "/proc/self/exe";
  Module module;
  memset(&module, 0, sizeof module);
  module.path = intern_text(realpath(name, path) ? path : name);
  for (int i = 0; i < info->dlpi_phnum; i++) {
    const ElfW(Phdr) *segment = &info->dlpi_phdr[i];
    if (segment->p_type == PT_NOTE)
      read_build_id(&module, (const char *)(info->dlpi_addr + segment->p_vaddr), segment->p_memsz);
  }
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

/* Makes each address that lies in this module relative to it. */
static int claim_frames(struct dl_phdr_info *info, size_t info_size, void *data) {
  (void)info_size;
  Stack *stack = data;
  const Module *module = NULL;
  for (int i = 0; i < stack->depth; i++) {
    Address *frame = &stack->frames[i];
    if (frame->module || !module_holds(info, frame->offset)) continue;
    if (!module) module = intern_module(info);
    if (!module) return 1;
    frame->module = module;
    frame->offset -= info->dlpi_addr;
  }
  return 0;
}

StackId stack_intern(const char *op, const gb_site *site, const RawStack *raw) {
  StackBuffer buffer;
  memset(&buffer, 0, sizeof buffer);
  Stack *stack = &buffer.stack;
  stack->op = op;
  if (site && site->file) {
    stack->site.file = intern_text(site->file);
    stack->site.function = intern_text(site->function ? site->function : "");
    stack->site.line = site->line;
    if (!stack->site.file || !stack->site.function) return 0;
  }
  stack->truncated = raw->truncated;
  stack->depth = raw->depth;
  for (int i = 0; i < raw->depth; i++) {
    stack->frames[i].offset = raw->returns[i] - 1; /* inside the call, not after it */
    stack->frames[i].in_library = raw->in_library[i];
  }
  if (dl_iterate_phdr(claim_frames, stack) != 0) return 0;
  return intern(stack, stack_size(stack));
}

StackId stack_induced(StackId stack, StackId inducer) {
  if (!stack || !inducer) return stack;
  const Stack *original = stack_get(stack);
  StackBuffer buffer;
  memcpy(&buffer, original, stack_size(original));
  buffer.stack.inducer = inducer;
  return intern(&buffer, stack_size(original));
}

const Stack *stack_get(StackId id) { return interned(id); }
